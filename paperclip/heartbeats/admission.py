"""Decides whether an agent runs. Every kind of wake goes through `admit`."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, QuerySet
from django.utils import timezone

from agents.models import Agent, AgentStatus, Company, CompanyStatus, Run, RunStatus, Wake, WakeSource
from agents.services.credentials import RUN_PREFIX, new_token
from paperclip.adapters.cooldowns import join_cool_down_queue
from paperclip.adapters.registry import account_of, needs_sandbox
from paperclip.costs.metering import Funding, find_funding
from paperclip.heartbeats.api_monitor import api_monitor
from paperclip.lib.db.compiled import by_id, compiled
from paperclip.lib.db.locking import advisory_lock, in_transaction, lock_row
from paperclip.lib.rest.serializers import timestamp
from paperclip.sandbox.support import NO_SANDBOX
from tasks.queries.inbox import TAKING_ACTIONS, InboxItem, action_of, inbox_of

REMEMBERED_INBOX = 20
RECHECK_API = timedelta(seconds=1)
RECHECK_BUDGET = RECHECK_SANDBOX = timedelta(seconds=5)
RECHECK_COOL_DOWN = timedelta(seconds=30)  # the agent may have been given another key or a fallback model


@dataclass(frozen=True)
class Refused:
    reason: str
    message: str


@dataclass(frozen=True)
class Admitted:
    run: Run
    inbox: list[InboxItem]
    token: str = field(default="", repr=False)  # empty while the run is queued


EMPTY_INBOX = Refused("empty_inbox", "There is nothing in the inbox, so no run was started.")
NO_WAKE = Refused("no_wake", "Nothing asked for a run.")


@compiled
def pending_wakes(agent_id: uuid.UUID) -> QuerySet[Wake]:
    return Wake.objects.filter(agent_id=agent_id).order_by("id")


@compiled
def latest_run(agent_id: uuid.UUID) -> QuerySet[Run]:
    return Run.objects.filter(agent_id=agent_id).order_by("-created_at")[:1]


@compiled
def launched_runs() -> QuerySet[Run]:
    return Run.objects.filter(lease_expires_at__isnull=False, remote=False).only("id")


@in_transaction
def admit(agent_id: uuid.UUID, *, queue: bool = False, self_wake: Wake | None = None) -> Admitted | Refused:
    """Merge the agent's pending wakes into one run, or say why not.

    The caller executes the run, unless it asks to `queue` it for a worker. A `self_wake` is an agent
    asking to run by itself; that run is remote.
    """
    agent = lock_row(Agent, agent_id)
    pending = pending_wakes(agent_id)
    wakes = [wake for wake in pending if agent.wake_on_demand or wake.is_manual or wake.source == WakeSource.TIMER]
    wakes += [self_wake] if self_wake else []
    if not wakes:
        return skip(agent, pending, NO_WAKE)
    last = latest_run.first(agent_id)
    if refused := obstacle(agent, wakes, last, launching=self_wake is None):
        return refused
    if self_wake is None and not queue and (refused := local_obstacle(agent)):
        return refused
    inbox = inbox_of(agent)
    if not inbox and not any(runs_with_empty_inbox(agent, wake) for wake in wakes):
        return skip(agent, pending, EMPTY_INBOX)
    funding = find_funding(agent, paying_project_id(inbox))
    if funding.refusal:
        return postpone(agent, Refused("over_budget", funding.refusal), timezone.now() + RECHECK_BUDGET)
    if self_wake is None and not has_room():
        return Refused("instance_full", f"{settings.MAX_LIVE_RUNS} runs are live. It starts when one ends.")
    discard(pending)
    return open_run(agent, wakes, inbox, last, funding, queue=queue, remote=self_wake is not None)


def obstacle(agent: Agent, wakes: list[Wake], last: Run | None, *, launching: bool) -> Refused | None:
    """Return why the agent cannot run now, if it cannot. Its wakes stay pending."""
    company = by_id(Company, agent.company_id)
    assert company is not None
    agent.company = company
    if not agent.can_run:
        return Refused("agent_not_runnable", f"{agent} is {agent.get_status_display().lower()}. {agent.status_note}")
    if company.status != CompanyStatus.ACTIVE:
        return Refused("company_not_active", f"{company} is {company.status}.")
    if launching and agent.is_external:
        return Refused("external", f"{agent} is never launched: it opens its own runs.")
    if last and last.lease_expires_at:
        return Refused("already_running", f"{agent} is still in a run. Another can start when that ends.")
    if agent.backoff_until and agent.backoff_until > timezone.now() and not any(wake.is_event for wake in wakes):
        return Refused(
            "backing_off",
            f"Its last run achieved nothing, so it rests until {timestamp(agent.backoff_until)}.",
        )
    if cool_down := join_cool_down_queue(agent, account_of(agent)):
        message = f"Its provider account rests until {timestamp(cool_down.until)}. {cool_down.reason}"
        return postpone(
            agent, Refused("cooling_down", message), min(cool_down.until, timezone.now() + RECHECK_COOL_DOWN)
        )
    return None


def local_obstacle(agent: Agent) -> Refused | None:
    """Return why this worker cannot launch the agent, although another worker might."""
    if not is_served_here(agent):
        return Refused("other_queue", f"{agent} runs only on workers of the queue {agent.worker_queue}.")
    if api_monitor.is_down and agent.adapter_type != "http":  # An HTTP agent calls the API from another machine.
        refused = Refused("api_down", f"{settings.API_URL} does not answer, so a run could only fail.")
        return postpone(agent, refused, timezone.now() + RECHECK_API)
    if lacks_sandbox_here(agent):
        return postpone(agent, Refused(NO_SANDBOX, api_monitor.launch_refusal), timezone.now() + RECHECK_SANDBOX)
    return None


def lacks_sandbox_here(agent: Agent) -> bool:
    return bool(api_monitor.launch_refusal) and needs_sandbox(agent)


def is_served_here(agent: Agent) -> bool:
    return not agent.worker_queue or agent.worker_queue in settings.WORKER_QUEUES


def runs_with_empty_inbox(agent: Agent, wake: Wake) -> bool:
    return wake.is_manual or (agent.proactive and wake.source in (WakeSource.TIMER, WakeSource.ON_DEMAND))


def paying_project_id(inbox: list[InboxItem]) -> uuid.UUID | None:
    """Return the project that pays for the run.

    Reviewing and unblocking need none, so an exhausted project cannot stop them.
    """
    return inbox[0].project_id if inbox and action_of(inbox[0]) in TAKING_ACTIONS else None


def has_room() -> bool:
    advisory_lock("live runs")  # held until the new run is committed and can be counted
    return len(launched_runs()) < settings.MAX_LIVE_RUNS


def postpone(agent: Agent, refused: Refused, until: datetime) -> Refused:
    """Make ticks leave the agent alone until then. Its wakes stay pending."""
    Agent.objects.filter(id=agent.id).update(recheck_at=until)
    return refused


def discard(wakes: list[Wake]) -> None:
    """Delete only the wakes that were read, because one that was committed later has not been considered."""
    if wakes:
        Wake.objects.filter(id__in=[wake.id for wake in wakes]).delete()


def skip(agent: Agent, wakes: list[Wake], refused: Refused) -> Refused:
    discard(wakes)
    if wakes or refused is EMPTY_INBOX:
        count_skip([agent.id], refused)
    return refused


def count_skip(agent_ids: list[uuid.UUID], why: Refused) -> None:
    if agent_ids:
        Agent.objects.filter(id__in=agent_ids).update(skipped_wakes=F("skipped_wakes") + 1, last_skip_reason=why.reason)


def open_run(
    agent: Agent,
    wakes: list[Wake],
    inbox: list[InboxItem],
    last: Run | None,
    funding: Funding,
    *,
    queue: bool,
    remote: bool,
) -> Admitted:
    cause = max(wakes, key=lambda wake: (wake.id is None, wake.is_manual, wake.is_event))
    run = Run(company_id=agent.company_id, agent=agent, source=cause.source, remote=remote)
    run.context = wake_context(cause, wakes, last)
    run.inbox_task_ids = [item.id for item in inbox[:REMEMBERED_INBOX]]
    run.lease_expires_at = timezone.now() + Run.LEASE
    token = "" if queue else mark_started(run)
    run.allowance_micros = funding.allowance_micros
    run.insert()
    funding.reserve_for(run)
    if any(wake.is_event for wake in wakes):
        agent.backoff_level = 0
    agent.set(status=AgentStatus.RUNNING, status_note="", last_heartbeat_at=run.created_at)
    agent.set(backoff_until=None, recheck_at=None)
    agent.save_changes()
    return Admitted(run, inbox, token)


def mark_started(run: Run) -> str:
    """Mark the run as started. Returns its token."""
    token, run.token_hash = new_token(RUN_PREFIX)
    now = timezone.now()
    run.set(status=RunStatus.RUNNING, started_at=now)
    run.lease_expires_at = now + (Run.REMOTE_LEASE if run.remote else Run.LEASE)
    return token


@in_transaction
def claim_queued(run_id: uuid.UUID) -> Admitted | None:
    """Start a queued run. If several workers are told about it, only the first gets it."""
    run = lock_row(Run, run_id)
    if run.status != RunStatus.QUEUED or not is_served_here(run.agent) or lacks_sandbox_here(run.agent):
        return None
    token = mark_started(run)
    run.save_changes()
    return Admitted(run, inbox_of(run.agent), token)


def wake_context(cause: Wake, wakes: list[Wake], last: Run | None) -> dict[str, Any]:
    context: dict[str, Any] = {
        "wakeReason": cause.reason,
        "wakeSource": cause.source,
        "mergedWakes": len(wakes),
    }
    if decisions := [wake.context for wake in wakes if wake.context]:
        context |= decisions[-1] | {"decisions": decisions}
    if cause.task_id:
        context |= dict.fromkeys(["issueId", "taskId"], str(cause.task_id))
    if cause.comment_id:
        context |= dict.fromkeys(["commentId", "wakeCommentId"], str(cause.comment_id))
    context["lastRun"] = last and {
        "id": str(last.id),
        "status": last.status,
        "errorCode": last.error_code or None,
        "error": last.error or None,
        "silent": last.silent,
        "finishedAt": timestamp(last.finished_at),
    }
    return context
