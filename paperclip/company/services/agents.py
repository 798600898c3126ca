"""Hiring, changing, pausing and terminating agents."""

import uuid
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agents.actor import Actor, service
from agents.models import Agent, AgentStatus, Company, MemberRole, PauseReason, Role
from agents.queries import employed_agent, set_unique_name
from agents.services.activity import record, save_and_record
from agents.services.wakes import wake
from goals.models import Goal, Project
from paperclip.adapters.registry import checked_config
from paperclip.approvals.models import ApprovalStatus, ApprovalType
from paperclip.approvals.services.approvals import close_approvals_about, link_tasks, open_approval
from paperclip.costs.budgets import enforce_budget
from paperclip.heartbeats.services import cancel_live_run
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Conflict, Forbidden, Invalid
from paperclip.lib.schedule import LONGEST_INTERVAL_SEC
from paperclip.secrets.services import complete_references
from tasks.services.escalation import withdraw_stalls
from tasks.services.handover import hand_over_tasks

SCHEDULE_FIELDS = ("timer_enabled", "interval_sec", "cron", "timezone", "wake_on_demand", "proactive")
PROFILE_FIELDS = ("name", "role", "title", "icon", "capabilities", "metadata", "reports_to_id")
PRIVATE_FIELDS = ("adapter_config", "instructions", "metadata")
# An agent may suggest these for a hire, since the Board sees them before it approves.
PROPOSABLE_FIELDS = (*PROFILE_FIELDS, *SCHEDULE_FIELDS, "instructions", "adapter_type", "adapter_config")
PROPOSABLE_CONFIG = {"model"}


@service
def hire_agent(
    *, actor: Actor, company_id: uuid.UUID, source_task_ids: Sequence[uuid.UUID] = (), **fields: Any
) -> Agent:
    """A hire by an agent waits for the Board, and so do the tasks that need it."""
    agent = Agent(company=actor.get(Company, company_id))
    if actor.agent:
        require_only(fields, PROPOSABLE_FIELDS)
        require_only(fields.get("adapter_config", {}), PROPOSABLE_CONFIG)
        fields.setdefault("reports_to_id", actor.agent.id)
        agent.status = AgentStatus.PENDING_APPROVAL
    else:
        actor.require_admin(company_id, "hire an agent")
    lock_company(company_id)
    edit_agent(agent, {"adapter_config": {}} | fields)
    agent.save()
    record(actor, "agent.created", agent)
    if actor.agent:
        proposal = {"agentId": str(agent.id), "name": agent.name, "role": agent.role, "summary": agent.capabilities}
        approval = open_approval(
            actor, company_id, type=ApprovalType.HIRE, title=f"Hire {agent}", payload=proposal, subject_id=agent.id
        )
        link_tasks(approval, actor, source_task_ids)
    return agent


def require_only(fields: dict[str, Any], permitted: Any) -> None:
    if others := sorted(name for name, value in fields.items() if name not in permitted and value):
        raise Forbidden("board_only", f"Only the Board sets {', '.join(others)}. Leave that out.")


@service
def update_agent(*, actor: Actor, agent_id: uuid.UUID, **fields: Any) -> Agent:
    """`adapter_config` is merged by key, and None removes one."""
    agent = actor.get(Agent, agent_id)
    if actor.agent:
        if not actor.agent.is_ceo or not actor.agent.is_above(agent):
            raise Forbidden("board_only", "Only the Board and the CEO change agents, and nobody changes itself.")
        if (
            fields.keys() - set(PROFILE_FIELDS)
            or fields.get("role") == Role.CEO
            or not fields.get("reports_to_id", True)
        ):
            raise Forbidden("board_only", "The CEO can change profiles and reporting lines below itself, and no more.")
    else:
        actor.require_admin(agent.company_id, "change an agent")
    lock_company(agent.company_id)
    agent = lock_employed(actor, agent_id)
    edit_agent(agent, fields)
    save_and_record(actor, "agent.updated", agent, fields.keys() - set(PRIVATE_FIELDS), hidden=PRIVATE_FIELDS)
    enforce_budget(agent)
    if agent.pause_reason == PauseReason.BUDGET and not agent.is_exhausted:
        activate(agent, actor, "agent.resumed")
    return agent


def edit_agent(agent: Agent, fields: dict[str, Any]) -> None:
    """The caller holds the company's lock."""
    fields = dict(fields)
    if fields.get("interval_sec", 0) > LONGEST_INTERVAL_SEC:
        raise Invalid("interval_too_long", f"An interval is at most {LONGEST_INTERVAL_SEC // 86400} days.")
    if (name := fields.pop("name", agent.name)) != agent.name:
        set_unique_name(agent, name)
    if (manager_id := fields.pop("reports_to_id", agent.reports_to_id)) != agent.reports_to_id:
        agent.place_under(employed_agent(agent.company_id, manager_id) if manager_id else None)
    if fields.keys() & {"adapter_type", "adapter_config"}:
        adapter_type = fields.get("adapter_type", agent.adapter_type)
        fields["adapter_config"] = checked_config(adapter_type, agent.adapter_config, fields.get("adapter_config", {}))
        complete_references(agent.company_id, fields["adapter_config"])
    agent.set(**fields)
    if agent._state.adding or agent.changes().keys() & {*SCHEDULE_FIELDS, "adapter_type"}:
        agent.next_timer_at = None
        agent.next_timer_at = None if agent.is_external else agent.timer_after(timezone.now())


def lock_employed(actor: Actor, agent_id: uuid.UUID) -> Agent:
    agent = actor.lock(Agent, agent_id)
    if agent.status == AgentStatus.TERMINATED:
        raise Conflict("agent_terminated", f"{agent} was terminated. Hire a new agent instead.")
    return agent


def lock_for_board(actor: Actor, agent_id: uuid.UUID, to_do: str, role: MemberRole = MemberRole.MEMBER) -> Agent:
    company_id = actor.get(Agent, agent_id).company_id
    actor.require_board(to_do)
    actor.require_role(company_id, role, to_do)
    lock_company(company_id)
    return lock_employed(actor, agent_id)


@service
def pause_agent(*, actor: Actor, agent_id: uuid.UUID, reason: str = PauseReason.MANUAL, note: str = "") -> Agent:
    """Pause the agent, and cancel its live run."""
    agent = lock_for_board(actor, agent_id, "pause an agent")
    if agent.status == AgentStatus.PENDING_APPROVAL:
        raise Conflict("agent_pending", f"{agent} has not been approved yet. Approve or terminate it.")
    # The Board's pause replaces a budget's, so that a new month does not lift it.
    if agent.status != AgentStatus.PAUSED or agent.pause_reason == PauseReason.BUDGET:
        note = note or f"Paused by {actor.name}."
        agent.set(status=AgentStatus.PAUSED, pause_reason=reason, paused_at=timezone.now(), status_note=note)
        agent.save_changes()
        record(actor, "agent.paused", agent, note=note)
        cancel_live_run(agent.id, note)
    return agent


@service
def resume_agent(*, actor: Actor, agent_id: uuid.UUID) -> Agent:
    agent = lock_for_board(actor, agent_id, "resume an agent")
    if agent.status == AgentStatus.PENDING_APPROVAL:
        raise Conflict("agent_pending", f"{agent} has not been approved yet. Approve it instead.")
    if agent.is_exhausted:
        raise Conflict("over_budget", f"{agent} has used up its monthly budget. Raise the budget to resume it.")
    if not agent.can_run:
        activate(agent, actor, "agent.resumed")
    return agent


@service
def approve_hire(*, actor: Actor, agent_id: uuid.UUID, note: str = "") -> Agent:
    agent = lock_for_board(actor, agent_id, "approve a hire", MemberRole.ADMIN)
    if agent.status == AgentStatus.PENDING_APPROVAL:
        activate(agent, actor, "agent.approved")
        close_approvals_about(agent, actor, ApprovalType.HIRE, ApprovalStatus.APPROVED, note)
    return agent


def activate(agent: Agent, actor: Actor, action: str) -> None:
    agent.set(status=AgentStatus.IDLE, pause_reason="", paused_at=None, status_note="")
    agent.set(idle_runs=0, backoff_level=0, backoff_until=None)
    agent.save_changes()
    record(actor, action, agent)
    withdraw_stalls(agent)
    wake(agent, "agent_resumed", by=actor)


@service
def terminate_agent(*, actor: Actor, agent_id: uuid.UUID, note: str = "") -> Agent:
    """Terminate the agent. Its work and its reports go to its manager, and its history stays."""
    agent = lock_for_board(actor, agent_id, "terminate an agent", MemberRole.ADMIN)
    reason = f"Terminated by {actor.name}."
    agent.set(status=AgentStatus.TERMINATED, status_note=reason, paused_at=timezone.now(), next_timer_at=None)
    agent.save_changes()
    # The lock order requires agents to be locked before tasks.
    for report in agent.reports.select_for_update(no_key=True):
        report.place_under(agent.reports_to)
        save_and_record(actor, "agent.updated", report, ["reports_to_id"])
    record(actor, "agent.terminated", agent)
    cancel_live_run(agent.id, reason)
    hand_over_tasks(agent, actor)
    close_approvals_about(agent, actor, ApprovalType.HIRE, ApprovalStatus.REJECTED, note)
    hand_over_roles(agent, actor)
    agent.wakes.all().delete()
    return agent


def hand_over_roles(departing: Agent, actor: Actor) -> None:
    """Give the agent's goals, projects and routines to its manager, or to nobody.

    The lock order requires this to come after every change to tasks.
    """
    roles: dict[str, QuerySet[Any]] = {
        "owner_agent_id": Goal.objects.filter(owner_agent=departing),
        "lead_agent_id": Project.objects.filter(lead_agent=departing),
        "assignee_agent_id": departing.routines.all(),
    }
    for column, rows in roles.items():
        for row in rows.select_for_update(no_key=True).order_by("id"):
            row.set(**{column: departing.reports_to_id})
            if column == "assignee_agent_id":
                row.pause_if_unassigned()
            action = f"{row._meta.model_name}.updated"
            save_and_record(actor, action, row, [column, "status"], note=f"{departing} was terminated.")
