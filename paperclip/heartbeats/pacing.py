"""After a run: whether its agent goes on at once, rests, or is stopped."""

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
def deeds_of(run_id: uuid.UUID) -> QuerySet[Activity]:
    deeds = Activity.objects.filter(run_id=run_id, entity_type="issue").exclude(action="issue.checkout_bypass_refused")
    return deeds.only("entity_id", "action", "from_status")


def plan_next_run(run: Run, outcome: Outcome) -> None:
    agent, inbox = run.agent, inbox_of(run.agent)
    deeds = deeds_of(run.id)
    # Work on a task of its own making does not show that it can do what it was asked.
    own = {deed.entity_id for deed in deeds if deed.action == "issue.created"}
    deeds = [deed for deed in deeds if deed.entity_id not in own and was_asked_for(deed, run)]
    waiting = {item.id for item in inbox}
    cleared = any(deed.from_status or deed.entity_id not in waiting for deed in deeds)

    agent.last_heartbeat_at = run.finished_at
    if agent.status == AgentStatus.RUNNING:
        agent.status = AgentStatus.IDLE
    if outcome.status == RunStatus.SUCCEEDED and (cleared or not inbox):
        agent.backoff_level = 0
    elif outcome.status != RunStatus.INTERRUPTED:
        back_off(agent)
    if outcome.counts:
        count_idle_run(run, outcome, acted=acted(deeds, inbox), ignored=not waiting.isdisjoint(run.inbox_task_ids))
    agent.save_changes()
    if inbox and agent.wake_on_demand and not agent.is_external:
        wake = Wake(agent=agent, source=WakeSource.AUTOMATION, reason="work_remaining", is_event=False)
        wake.task_id = inbox[0].id
        insert(wake)


def was_asked_for(deed: Activity, run: Run) -> bool:
    """Busywork elsewhere must not hide an inbox that the run ignored."""
    return not run.inbox_task_ids or deed.entity_id in run.inbox_task_ids or deed.action == "issue.checked_out"


def acted(deeds: list[Activity], inbox: list[InboxItem]) -> bool:
    """Talking about a task that it should have checked out is not acting on it."""
    untaken = {item.id for item in inbox if action_of(item) in TAKING_ACTIONS}
    return any(
        deed.from_status or deed.action == "issue.checked_out" or deed.entity_id not in untaken for deed in deeds
    )


def back_off(agent: Agent) -> None:
    agent.backoff_until = timezone.now() + min(FIRST_BACKOFF * 2 ** min(agent.backoff_level, 10), LONGEST_BACKOFF)
    agent.backoff_level += 1


def count_idle_run(run: Run, outcome: Outcome, *, acted: bool, ignored: bool) -> None:
    """A run whose work went to someone else, such as a lost offer, counts neither way."""
    agent = run.agent
    if acted:
        agent.idle_runs = 0
    elif outcome.failed or ignored:
        agent.idle_runs += 1
        if agent.can_run and agent.idle_runs >= agent.company.max_idle_runs:
            what = f"The last one failed: {run.error}" if outcome.failed else "They acted on nothing in its inbox."
            stop_agent(agent, f"{agent.idle_runs} runs in a row achieved nothing. {what}")
