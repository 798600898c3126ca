"""Which worker has which tasks at their gates. A lease that is not renewed runs out, and another worker starts again.

Checks have a cap of their own, and their jobs have threads of their own, so they never hold up a heartbeat.
"""

import logging
import time
import uuid
from datetime import datetime, timedelta

from django.conf import settings
from django.db import DatabaseError, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from agents.models import CompanyStatus, Run
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.connections import release_connection
from paperclip.lib.db.locking import advisory_lock, in_transaction
from paperclip.lib.jobs import send_job, shutting_down
from tasks.models import SERVER_GATES, Delivery, TaskBranch
from tasks.queries.leases import leased
from tasks.services.gates import Ticket

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=20)
RENEW_EVERY_SEC = 1.0
# The margin leaves time to stop a check before another worker may start it again.
GIVE_UP_AFTER_SEC = LEASE.total_seconds() - 8
MAX_BATCH = 50
LOCK = "delivery leases"


class NoSlot(Exception):
    """As many checks are running as the cap allows."""


def waiting(now: datetime) -> QuerySet[TaskBranch]:
    """Return the branches that a worker could take, in the order of their queues. Landings come first."""
    author_is_working = Run.objects.filter(id=OuterRef("author_run_id"), lease_expires_at__isnull=False)
    is_uncollected = Q(Exists(author_is_working), open_run_ids__contains=[F("author_run_id")])
    at_gate = TaskBranch.objects.filter(task__delivery__in=SERVER_GATES, company__status=CompanyStatus.ACTIVE)
    free = at_gate.filter(Q(lease_id=None) | Q(lease_expires_at__lte=now), ~is_uncollected, due_at__lte=now)
    return free.order_by("-task__delivery", "submitted_at")


@compiled
def first_waiting(now: datetime) -> QuerySet[TaskBranch]:
    columns = ("worker_queue", "needs_slot", "target", "task__delivery", "task__project_id")
    return waiting(now).select_related("task").only(*columns)[:500]


def queue_of(branch: TaskBranch) -> object:
    """Work that lands on one branch is one queue, which one worker has at a time."""
    return (branch.task.project_id, branch.target) if branch.task.delivery == Delivery.LANDING else branch.id


class Load:
    """What all workers are doing now."""

    def __init__(self, now: datetime) -> None:
        held = list(leased(now).select_related("task").defer("commits", "task__description"))
        self.queues = {queue_of(branch) for branch in held}
        self.free_jobs = settings.MAX_DELIVERY_JOBS - len({branch.lease_id for branch in held})
        self.free_slots = settings.MAX_CHECKS - len({branch.lease_id for branch in held if branch.has_slot})

    def admits(self, branch: TaskBranch) -> bool:
        return (
            self.free_jobs > 0
            and queue_of(branch) not in self.queues
            and (self.free_slots > 0 or not branch.needs_slot)
        )


def dispatch() -> None:
    """Send a job for each queue that could start now. The job's claim decides."""
    now = timezone.now()
    if not (branches := first_waiting(now)):
        return
    # A queue that no worker serves must not use up the turns of the others.
    for worker_queue in {branch.worker_queue for branch in branches}:
        load = Load(now)
        for branch in branches:
            if branch.worker_queue == worker_queue and load.admits(branch):
                load.queues.add(queue_of(branch))
                load.free_jobs, load.free_slots = load.free_jobs - 1, load.free_slots - branch.needs_slot
                send_job("delivery.advance", branch.task_id, worker_queue)


class Lease:
    def __init__(self, branches: list[TaskBranch]) -> None:
        self.id, self.branches = uuid.uuid4(), branches
        self.renewed = self.asked = time.monotonic()
        self.has_slot = self.is_lost = False
        # The tasks that the work in hand is for. It is dropped when one of them leaves its gate.
        self.working_for: list[Ticket] = []

    @property
    def rows(self) -> QuerySet[TaskBranch]:
        return TaskBranch.objects.filter(lease_id=self.id)

    def must_stop(self) -> bool:
        """Renew the lease when that is due. Call it a few times a second."""
        if time.monotonic() - self.asked >= RENEW_EVERY_SEC:
            self.renew()
        return self.is_lost or shutting_down.is_set() or time.monotonic() - self.renewed > GIVE_UP_AFTER_SEC

    def renew(self) -> None:
        self.asked, now = time.monotonic(), timezone.now()
        try:
            live = self.rows.filter(lease_expires_at__gt=now)
            # A row that a transaction holds is renewed next time.
            free = live.select_for_update(no_key=True, skip_locked=True).values("id")
            with transaction.atomic():
                TaskBranch.objects.filter(id__in=free).update(lease_expires_at=now + LEASE)
            at_gate = live.filter(task__delivery__in=SERVER_GATES)
            current = {Ticket(*row) for row in at_gate.values_list("task_id", "task__delivery", "round", "lease_id")}
            self.is_lost |= not (current and current >= set(self.working_for))
            self.renewed = self.asked
        except DatabaseError as error:
            logger.warning("Could not renew the lease of a check: %s", error)
        finally:
            release_connection()

    @in_transaction
    def take_slot(self) -> None:
        if not self.has_slot:
            advisory_lock(LOCK)
            if Load(timezone.now()).free_slots <= 0:
                raise NoSlot
            self.rows.filter(id=self.branches[0].id).update(has_slot=True)
            self.has_slot = True

    def release(self, *, needs_slot: bool) -> None:
        """Each statement locks one row, so it cannot deadlock with a transaction that changes several tasks."""
        for branch in self.branches:
            self.rows.filter(id=branch.id).update(
                lease_id=None, lease_expires_at=None, has_slot=False, needs_slot=needs_slot, lost_leases=0
            )


@in_transaction
def claim(task_id: uuid.UUID) -> Lease | None:
    """Take the task, or if it is to land, its whole queue. Of any number of workers that try, one gets it."""
    advisory_lock(LOCK)
    now = timezone.now()
    served = waiting(now).filter(worker_queue__in=["", *settings.WORKER_QUEUES]).select_related("task__project")
    first = served.filter(task_id=task_id).first()
    if first is None or not Load(now).admits(first):
        return None
    batch = served.filter(id=first.id, task__delivery=first.task.delivery)
    if first.task.delivery == Delivery.LANDING:
        batch = served.filter(task__delivery=Delivery.LANDING, task__project=first.task.project, target=first.target)
    lease = Lease(list(batch.select_for_update(no_key=True, skip_locked=True, of=("self",))[:MAX_BATCH]))
    for branch in lease.branches:
        branch.lost_leases += branch.lease_id is not None
        branch.set(lease_id=lease.id, lease_expires_at=now + LEASE, has_slot=False)
        branch.save_changes()
    return lease if lease.branches else None
