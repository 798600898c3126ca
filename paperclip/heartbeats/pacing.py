"""Decides after a run whether its agent continues at once, backs off, or is stopped."""

import uuid
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Activity, Agent, AgentStatus, Run, RunStatus, Wake, WakeSource
from agents.outcome import Outcome
from agents.services.runs import stop_agent
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.writing import insert
from tasks.queries.inbox import TAKING_ACTIONS, InboxItem, action_of, inbox_of

FIRST_BACKOFF, LONGEST_BACKOFF = timedelta(seconds=5), timedelta(minutes=5)


@compiled
def run_activity(run_id: uuid.UUID) -> QuerySet[Activity]:
    entries = Activity.objects.filter(run_id=run_id, entity_type="issue").exclude(
        action="issue.checkout_bypass_refused"
    )
    return entries.only("entity_id", "action", "from_status")


def plan_next_run(run: Run, outcome: Outcome) -> None:
    agent, inbox = run.agent, inbox_of(run.agent)
    entries = run_activity(run.id)
    # Work on a task that the run created does not show that the agent can do what it was asked.
    own = {entry.entity_id for entry in entries if entry.action == "issue.created"}
    entries = [entry for entry in entries if entry.entity_id not in own and was_asked_for(entry, run)]
    waiting = {item.id for item in inbox}
    cleared = any(entry.from_status or entry.entity_id not in waiting for entry in entries)

    agent.last_heartbeat_at = run.finished_at
    if agent.status == AgentStatus.RUNNING:
        agent.status = AgentStatus.IDLE
    if outcome.status == RunStatus.SUCCEEDED and (cleared or not inbox):
        agent.backoff_level = 0
    elif outcome.status != RunStatus.INTERRUPTED:
        back_off(agent)
    if outcome.counts:
        count_idle_run(run, outcome, acted=acted(entries, inbox), ignored=not waiting.isdisjoint(run.inbox_task_ids))
    agent.save_changes()
    if inbox and agent.wake_on_demand and not agent.is_external:
        wake = Wake(agent=agent, source=WakeSource.AUTOMATION, reason="work_remaining", is_event=False)
        wake.task_id = inbox[0].id
        insert(wake)


def was_asked_for(entry: Activity, run: Run) -> bool:
    """Return whether the entry is about requested work. Other activity must not hide that the run ignored its inbox."""
    return not run.inbox_task_ids or entry.entity_id in run.inbox_task_ids or entry.action == "issue.checked_out"


def acted(entries: list[Activity], inbox: list[InboxItem]) -> bool:
    """Return whether the run acted. A comment on a task that it should have checked out does not count."""
    untaken = {item.id for item in inbox if action_of(item) in TAKING_ACTIONS}
    return any(
        entry.from_status or entry.action == "issue.checked_out" or entry.entity_id not in untaken for entry in entries
    )


def back_off(agent: Agent) -> None:
    agent.backoff_until = timezone.now() + min(FIRST_BACKOFF * 2 ** min(agent.backoff_level, 10), LONGEST_BACKOFF)
    agent.backoff_level += 1


def count_idle_run(run: Run, outcome: Outcome, *, acted: bool, ignored: bool) -> None:
    """Count runs in a row that achieve nothing.

    A run whose work went to someone else, as with a lost offer, is ignored.
    """
    agent = run.agent
    if acted:
        agent.idle_runs = 0
    elif outcome.failed or ignored:
        agent.idle_runs += 1
        if agent.can_run and agent.idle_runs >= agent.company.max_idle_runs:
            what = f"The last one failed: {run.error}" if outcome.failed else "They acted on nothing in its inbox."
            stop_agent(agent, f"{agent.idle_runs} runs in a row achieved nothing. {what}")
