"""The periodic jobs of heartbeats. PostgreSQL holds every due time, so a second beat or a missed tick is harmless."""

from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from agents.models import Agent, Run, RunStatus, Wake, WakeSource
from agents.outcome import LEASE_LOST
from agents.queries import LAUNCHABLE
from agents.services.runs import lock_run
from agents.services.wakes import request_heartbeat
from paperclip.heartbeats.admission import EMPTY_INBOX, count_skip, launched_runs
from paperclip.heartbeats.outcome import NEVER_STARTED
from paperclip.heartbeats.settling import settle
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.jobs import broker, process_each, send_job
from tasks.queries.inbox import has_empty_inbox

BATCH = 1000
SPARE_JOBS = 32  # Extra jobs to send, because admission will skip or postpone some wakes.
RESEND_AFTER = timedelta(seconds=2)
LAST_TICK_KEY, LAST_TICK_LIFE_SEC = "paperclip:pulse", 10


@compiled
def due_agents(now: datetime) -> QuerySet[Agent]:
    due = Agent.objects.filter(next_timer_at__lte=now).select_for_update(no_key=True, skip_locked=True, of=("self",))
    timers = due.only("status", "timer_enabled", "interval_sec", "cron", "timezone", "next_timer_at")
    return timers.annotate(has_nothing_to_do=LAUNCHABLE & Q(proactive=False) & has_empty_inbox())[:BATCH]


@in_transaction
def fire_timers() -> None:
    """Wake the agents whose timer is due.

    Most have an empty inbox, and are skipped together without a wake or a job.
    """
    now = timezone.now()
    agents: list[Any] = due_agents(now)
    for agent in agents:
        agent.next_timer_at = agent.timer_after(now)
    Agent.objects.bulk_update(agents, ["next_timer_at"], batch_size=100)
    count_skip([agent.id for agent in agents if agent.has_nothing_to_do], EMPTY_INBOX)
    Wake.objects.bulk_create(
        Wake(agent_id=agent.id, source=WakeSource.TIMER, reason="heartbeat_timer", is_event=False)
        for agent in agents
        if agent.can_run and not agent.has_nothing_to_do
    )


@compiled
def waiting_agents(now: datetime) -> QuerySet[Agent]:
    """Return agents that have a wake and can probably run. This only avoids needless jobs, and admission decides."""
    events = Wake.objects.filter(agent=OuterRef("id"), is_event=True)
    not_backing_off = Q(backoff_until=None) | Q(backoff_until__lte=now) | Exists(events)
    due = Q(recheck_at=None) | Q(recheck_at__lte=now)
    woken = Agent.objects.filter(LAUNCHABLE, not_backing_off, due, id__in=Wake.objects.values("agent_id"))
    # The agent that has waited longest comes first, so that a full instance is shared fairly.
    return woken.only("worker_queue").order_by(F("last_heartbeat_at").asc(nulls_first=True))[:BATCH]


def dispatch_wakes() -> None:
    """Send each queue about as many jobs as could start. More jobs would only be refused, again on every tick."""
    agents = waiting_agents(timezone.now())
    if not agents or (room := settings.MAX_LIVE_RUNS - len(launched_runs())) <= 0:
        return
    sent: Counter[str] = Counter()
    for agent in agents:
        sent[agent.worker_queue] += 1
        if sent[agent.worker_queue] <= room + SPARE_JOBS:
            request_heartbeat(agent)


@compiled
def runs_to_recover(now: datetime, queued_before: datetime) -> QuerySet[Run]:
    forgotten = Q(status=RunStatus.QUEUED, created_at__lt=queued_before)
    return Run.objects.filter(Q(lease_expires_at__lte=now) | forgotten, lease_expires_at__isnull=False)


def recover_runs() -> None:
    now = timezone.now()
    process_each(runs_to_recover(now, now - RESEND_AFTER), recover_run)


@in_transaction
def recover_run(run: Run) -> None:
    run = lock_run(run)
    if run.lease_expires_at and run.lease_expires_at <= timezone.now():
        settle(run, NEVER_STARTED if run.status == RunStatus.QUEUED else LEASE_LOST)
    elif run.status == RunStatus.QUEUED:
        send_job("heartbeats.run", run.id, run.agent.worker_queue)


def merge_pending_wakes() -> None:
    """Keep only the newest wake of each kind, and all that carry a decision.

    Wakes pile up while an agent cannot run.
    """
    newest = Wake.objects.values("agent_id", "source", "is_event", "is_manual").annotate(newest=Max("id"))
    Wake.objects.filter(context={}).exclude(id__in=newest.values("newest")).delete()


def mark_tick_finished() -> None:
    broker().set(LAST_TICK_KEY, 1, ex=LAST_TICK_LIFE_SEC)


def has_recent_tick() -> bool:
    """Return whether a tick finished recently. That shows that the database, the broker, beat and a worker all work."""
    return bool(broker().exists(LAST_TICK_KEY))
