"""A change to the company's `escalateAfterSec` reaches the tasks that already wait."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from agents.actor import SYSTEM
from agents.models import Company
from paperclip.company.services.companies import update_company
from paperclip.lib.db.locking import in_transaction, lock_row
from tasks.models import Task
from tasks.queries.lookup import lock_task
from tests.world import id_of


def time_allowed(task):
    row = Task.objects.get(id=id_of(task))
    return row.check_at and round((row.check_at - row.waiting_since) / timedelta(seconds=1))


def test_a_shorter_time_escalates_sooner(world, clock):
    task = world.blocked(world.backend)
    clock.advance(100)
    world.configure(escalateAfterSec=120)
    clock.pass_deadline(21)
    assert world.waits_on(task) == world.ceo


def test_a_longer_time_escalates_later(world, clock):
    task = world.blocked(world.backend)
    world.configure(escalateAfterSec=7200)
    clock.pass_deadline(7000)
    assert world.waits_on(task) == world.cto
    clock.pass_deadline(201)
    assert world.waits_on(task) == world.ceo


def test_only_deadlines_that_come_from_the_setting_move(world, other_world):
    in_backlog = world.task()
    moved = [world.task(world.cmo), world.task(world.cmo, blockedByIssueIds=[in_backlog["id"]])]
    kept = [in_backlog, world.blocked(world.ceo), other_world.task(other_world.cmo)]
    world.configure(escalateAfterSec=60)
    assert [time_allowed(task) for task in moved + kept] == [60, 60, None, 86400, 1800]


def test_the_queries_do_not_grow_with_the_tasks(world, django_capture_on_commit_callbacks):
    def queries(seconds):
        with CaptureQueriesContext(connection) as captured, django_capture_on_commit_callbacks(execute=True):
            update_company(actor=SYSTEM, company_id=world.company.id, escalate_after_sec=seconds)
        return len(captured)

    world.task(world.cmo)
    few = queries(60)
    tasks = [world.task(world.cmo) for _ in range(10)]
    assert (queries(90), {time_allowed(task) for task in tasks}) == (few, {90})


def test_a_locked_task_is_reached_without_a_deadlock(live_world):
    task, company_id = live_world.task(live_world.cmo), live_world.company.id
    has_company = threading.Event()

    @in_transaction
    def change():
        lock_row(Company, company_id)
        has_company.set()
        update_company(actor=SYSTEM, company_id=company_id, escalate_after_sec=60)

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            lock_task(SYSTEM, task["id"])
            changed = pool.submit(change)
            pool.submit(lambda: connection.close())
            assert has_company.wait(30)
            lock_row(Company, company_id)
        changed.result()
    assert time_allowed(task) == 60
