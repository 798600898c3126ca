from typing import Any

from agents.forms.action import Action, Unchanged
from agents.forms.viewer import BaseViewer
from agents.models import Agent, AgentStatus, CompanyStatus, MemberRole, Run
from paperclip.adapters.cooldowns import fallback_in_use
from paperclip.adapters.registry import account_of
from paperclip.adapters.services import cool_down_of, diagnose_agent, end_cool_down
from paperclip.company.services import agents
from paperclip.heartbeats.services import wake_now
from tasks.models import OPEN
from tasks.queries.links import join_identifiers


class AgentAction(Action):
    model = Agent

    @classmethod
    def state(cls, row: Agent) -> dict[str, Any]:
        # A proposed hire never runs, so its row changes only when someone edits it.
        is_proposed = row.status == AgentStatus.PENDING_APPROVAL
        return {"status": (row.can_run or row.status, row.status_note), "proposal": is_proposed and row.updated_at}

    @classmethod
    def describe(cls, row: Agent) -> str:
        return f"{row.get_status_display()}. {row.status_note}".strip()


class Wake(AgentAction):
    name, label, done, symbol = "wake", "Wake now", "Woke {}.", "bolt"

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Agent) -> bool:
        return row.can_run and not row.is_external and row.company.status == CompanyStatus.ACTIVE

    def run(self, row: Agent) -> str | None:
        result = wake_now(actor=self.actor, agent_id=row.id)
        return None if isinstance(result, Run) else Unchanged(f"No run of {row} has started yet. {result.message}")


class Pause(AgentAction):
    name, label, done, symbol = "pause", "Pause", "Paused {}.", "pause"

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Agent) -> bool:
        return row.can_run

    def run(self, row: Agent) -> None:
        agents.pause_agent(actor=self.actor, agent_id=row.id)


class Resume(AgentAction):
    name, label, done, symbol, watched = "resume", "Resume", "Resumed {}.", "play", ["status"]

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Agent) -> bool:
        return row.status in (AgentStatus.PAUSED, AgentStatus.ERROR) and not row.is_exhausted

    def run(self, row: Agent) -> None:
        agents.resume_agent(actor=self.actor, agent_id=row.id)


class ApproveHire(AgentAction):
    name, label, done, symbol = "approve_hire", "Approve the hire", "Hired {}.", "check"
    role, watched = MemberRole.ADMIN, ["proposal"]

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Agent) -> bool:
        return row.status == AgentStatus.PENDING_APPROVAL

    def run(self, row: Agent) -> None:
        agents.approve_hire(actor=self.actor, agent_id=row.id)


class Terminate(AgentAction):
    name, label, done, role = "terminate", "Terminate", "Terminated {}.", MemberRole.ADMIN
    note, is_drastic, watched = "You cannot undo this.", True, ["work"]

    @classmethod
    def open_tasks(cls, agent: Agent) -> str:
        tasks = agent.tasks.filter(status__in=OPEN).only("identifier", "assignee_agent").order_by("number")
        return join_identifiers(list(tasks))

    @classmethod
    def state(cls, row: Agent) -> dict[str, Any]:
        return {"work": (row.status == AgentStatus.PENDING_APPROVAL, row.reports_to_id, cls.open_tasks(row))}

    @classmethod
    def describe(cls, row: Agent) -> str:
        tasks = cls.open_tasks(row)
        has = f"It has {tasks}." if tasks else "It has no open tasks."
        return f"{has} Its tasks, goals, projects, routines and reports go to {row.reports_to or 'the Board'}."

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Agent) -> bool:
        return row.status != AgentStatus.TERMINATED

    def run(self, row: Agent) -> None:
        agents.terminate_agent(actor=self.actor, agent_id=row.id)


class Diagnose(AgentAction):
    name, label, symbol, role = "test_agent", "Test this agent", "check", MemberRole.ADMIN
    is_slow = shows_result = True

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Agent) -> bool:
        return not row.is_external and row.status != AgentStatus.TERMINATED

    def run(self, row: Agent) -> None:
        self.diagnosis = diagnose_agent(actor=self.actor, agent_id=row.id)


class EndCoolDown(AgentAction):
    name, label, done = "end_cool_down", "End the cool-down", "The cool-down is over for every agent on that account."

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Agent) -> bool:
        return bool(cool_down_of(row) or fallback_in_use(row, account_of(row)))

    def run(self, row: Agent) -> None:
        end_cool_down(actor=self.actor, agent_id=row.id)
