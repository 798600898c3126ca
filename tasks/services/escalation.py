"""Moving stuck work up the chain of command: when its owner asks, and when its deadline passes."""

import uuid
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.actor import SYSTEM, Actor, service
from agents.models import Agent, AgentStatus, Company, CompanyStatus, PauseReason
from agents.models.budget import this_month
from agents.services.activity import notify_board
from goals.queries import exhausted_projects
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.errors import Forbidden, Invalid
from paperclip.lib.jobs import process_each
from tasks import permissions
from tasks.models import WITH_BOARD, Delivery, Party, Status, Task, WaitReason
from tasks.models.comments import Why
from tasks.queries.chain_of_command import first_owner, next_owner
from tasks.queries.leases import leased
from tasks.queries.links import join_identifiers, open_work
from tasks.queries.lookup import lock_another, lock_task
from tasks.rules.blocking import ask_for_help
from tasks.rules.comments import add_comment, deliver_mentions
from tasks.rules.lifecycle import record_task_activity
from tasks.rules.moves import explanation
from tasks.rules.saving import save_task
from tasks.rules.waiting import (
    REMIND_BOARD_EVERY,
    escalate_stall,
    escalate_to,
    postpone,
    retime_waits,
    wait_on_assignee,
)
from tasks.services.branches import uncollected_runs

BATCH = 200


@service
def escalate_task(*, actor: Actor, task_id: uuid.UUID, comment: str = "") -> Task:
    """Pass the task one level up. The comment is for the next owner, and is not new context for the assignee."""
    task = lock_task(actor, task_id)
    permissions.require_reader(actor, task)
    require_may_escalate(task, actor)
    posted = add_comment(task, actor, comment) if comment.strip() else None
    if posted:
        deliver_mentions(task, actor, posted)
    why = explanation(task, actor, posted, f"Escalated by {actor.name}.")
    if task.is_escalated:
        escalate_one_level(task, actor, why)
    else:
        ask_for_help(task, actor, why)
        log_escalation(task, actor, why)
    save_task(task, actor)
    return task


def require_may_escalate(task: Task, actor: Actor) -> None:
    if not task.is_escalated:
        if task.status != Status.BLOCKED:
            raise Invalid("not_stuck", f"{task.identifier} is not stuck. To ask for help, block it with a comment.")
        permissions.require_editor(actor, task)
    elif task.waiting_on == Party.BOARD:
        raise Invalid("already_with_board", f"{task.identifier} is with the Board already. There is nobody above it.")
    elif not permissions.owns_escalation(actor, task):
        raise Forbidden("not_owner", f"{task.identifier} waits on {task.waiting_agent}. It climbs by itself in time.")


def escalate_one_level(task: Task, actor: Actor, why: Why) -> None:
    escalate_to(task, next_owner(task), task.waiting_reason)
    log_escalation(task, actor, why)


def log_escalation(task: Task, actor: Actor, why: Why) -> None:
    owner = {"toAgentId": task.waiting_agent_id, "toName": str(task.waiting_agent or "the Board")}
    record_task_activity(task, actor, "escalated", why, details={"reason": task.waiting_reason, **owner})


@compiled
def overdue_tasks(now: datetime) -> QuerySet[Task]:
    return Task.objects.filter(check_at__lte=now).only("id").order_by("check_at")[:BATCH]


def escalate_overdue() -> None:
    for failed in process_each(overdue_tasks(timezone.now()), lambda task: check_deadline(task.id)):
        postpone(Task.objects.filter(id=failed.id), timezone.now() + failed.company.escalate_after)


@in_transaction
def check_deadline(task_id: uuid.UUID) -> None:
    task, now = lock_task(SYSTEM, task_id), timezone.now()
    if task.check_at is None or task.check_at > now:
        return
    if task.company.status != CompanyStatus.ACTIVE:
        postpone(task.company.tasks.filter(check_at__lte=now), now + task.company.escalate_after)
    elif task.waiting_on == Party.BOARD:
        remind_board(task)
    elif task.is_escalated:
        escalate_one_level(task, SYSTEM, f"{task.waiting_agent} did not settle it in time.")
    elif task.waiting_on == Party.SYSTEM:
        check_gate_deadline(task, now)
    elif task.waiting_reason == WaitReason.TASKS:
        in_backlog = join_identifiers(open_work(task).in_backlog)
        mark_stalled(task, f"It waits on {in_backlog}, which nobody has been asked to start.", first_owner(task))
    else:
        check_pickup_deadline(task, now)
    save_task(task, SYSTEM)


def apply_escalate_after(company: Company) -> None:
    """If the locked company has an unsaved change to `escalate_after`, pass that on to the tasks that wait."""
    if "escalate_after_sec" in company.changes():
        retime_waits(company)


def remind_board(task: Task) -> None:
    """One message a day covers everything that waits on the Board."""
    waiting = task.company.tasks.filter(WITH_BOARD)
    count, oldest = waiting.count(), waiting.order_by("waiting_since").only("identifier", "title")[:20]
    title = f"Still waiting on you: {task if count == 1 else f'{count} tasks'}"
    notify_board(task if count == 1 else task.company, "reminder", title, "\n".join(map(str, oldest)))
    postpone(waiting, timezone.now() + REMIND_BOARD_EVERY)


def check_gate_deadline(task: Task, now: datetime) -> None:
    """A task that is queued behind a worker's other checks is not stalled."""
    branch = task.branch
    if outage := branch.pull_request.get("outage"):
        mark_stalled(task, f"It waits for its repository's host. {outage}", None)
    elif branch.pull_request.get("isOpen") and task.delivery == Delivery.LANDING:
        mark_stalled(task, f"Its pull request has not been merged yet: {branch.pull_request['url']}", None)
    elif task.delivery == Delivery.CHECKS and uncollected_runs(branch):
        lost = "Its author's work is on a worker that has not come back. Start that worker"
        mark_stalled(task, f"{lost}, or answer here to go on with what is on its branch.", None)
    elif leased(now).filter(Q(id=branch.id) | Q(has_slot=True, worker_queue=branch.worker_queue)).exists():
        postpone(Task.objects.filter(id=task.id), now + task.company.escalate_after)
    else:
        mark_stalled(task, "No worker has checked or landed it. See whether a worker is running.", None)


def check_pickup_deadline(task: Task, now: datetime) -> None:
    agents = permissions.takers(task)
    stalls_at = max(pickup_due_at(agent, task, now) for agent in agents) + task.company.escalate_after
    # Only the Board can raise a budget, so managers are not asked.
    if spent := next((scope for scope in (task.project, task.company) if scope and scope.is_exhausted), None):
        mark_stalled(task, f"{spent} has used up its monthly budget.", None)
    elif stalls_at > now:
        busy = task.is_assigned and agents[0].status == AgentStatus.RUNNING
        due = funded_tasks(agents[0]) if busy else Task.objects.filter(id=task.id)
        postpone(due.filter(check_at__lte=now, waiting_reason=WaitReason.WORK), stalls_at)
    else:
        unfunded = all(agent.pause_reason == PauseReason.BUDGET for agent in agents)
        mark_stalled(task, stall_reason(task, agents[0]), None if unfunded else first_owner(task))


def funded_tasks(agent: Agent) -> QuerySet[Task]:
    """Return the agent's tasks outside exhausted projects.

    All wait for the same busy agent, so one statement postpones them.
    """
    return agent.tasks.exclude(project_id__in=exhausted_projects(agent.company_id, this_month()).values("id"))


def stall_reason(task: Task, agent: Agent) -> str:
    if not task.is_assigned:
        return "Nobody has taken this offer."
    if not agent.can_run:
        return f"{agent} cannot run: {agent.status_note or agent.get_status_display()}"
    if agent.recheck_at:
        return f"{agent} is being held back, as by a provider's rate limit. See its page."
    return f"{agent} has not come for it."


def pickup_due_at(agent: Agent, task: Task, now: datetime) -> datetime:
    """Return when the agent was due to pick the task up. A running agent is never late."""
    assert task.waiting_since is not None
    if agent.status == AgentStatus.RUNNING:
        return now
    if not agent.can_run:
        return max(task.waiting_since, agent.paused_at or task.waiting_since)
    due = max(task.waiting_since, agent.last_heartbeat_at or task.waiting_since)
    return due if agent.wake_on_demand and not agent.is_external else agent.timer_after(due) or due


def mark_stalled(task: Task, reason: str, owner: Agent | None) -> None:
    escalate_stall(task, reason, owner)
    log_escalation(task, SYSTEM, reason)


def withdraw_stalls(agent: Agent) -> None:
    """Return stalled tasks to an agent that can run again, so that its managers need not handle them."""
    stalled = agent.tasks.filter(ready=True, waiting_reason=WaitReason.STALLED)
    for task_id in list(stalled.values_list("id", flat=True)):
        task = lock_another(agent.company_id, task_id)
        if task.ready and task.waiting_reason == WaitReason.STALLED:
            wait_on_assignee(task)
            save_task(task, SYSTEM)
