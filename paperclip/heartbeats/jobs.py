import uuid
from typing import Any

from celery import shared_task
from celery.signals import worker_init, worker_shutting_down

from paperclip.heartbeats import runner, scheduler, worker_queues
from paperclip.heartbeats.api_monitor import start_api_monitor
from paperclip.lib.jobs import shutting_down
from tasks.services.escalation import escalate_overdue


@shared_task(name="heartbeats.beat")
def beat(agent_id: str) -> None:
    runner.run_heartbeats(uuid.UUID(agent_id))


@shared_task(name="heartbeats.run")
def run(run_id: str) -> None:
    runner.run_queued(uuid.UUID(run_id))


@shared_task(name="heartbeats.tick")
def tick() -> None:
    scheduler.fire_timers()
    scheduler.dispatch_wakes()
    scheduler.mark_tick_finished()


@shared_task(name="heartbeats.sweep")
def sweep() -> None:
    scheduler.recover_runs()
    escalate_overdue()


@shared_task(name="heartbeats.tidy")
def tidy() -> None:
    scheduler.merge_pending_wakes()


@shared_task(name="heartbeats.check_queues")
def check_queues() -> None:
    worker_queues.report_stranded_agents()


@worker_init.connect
def monitor_api(**details: Any) -> None:
    start_api_monitor()


@worker_shutting_down.connect
def interrupt_runs(**details: Any) -> None:
    """Celery would wait for runs to end by themselves, which can take an hour."""
    shutting_down.set()
