"""A transaction that finds the company's lock taken starts again with that lock first."""

import threading
import uuid

import pytest
from django.db import connection, transaction

from goals.models import Goal
from paperclip.lib.db.locking import advisory_lock, in_transaction, lock_company, lock_company_shared, lock_row
from paperclip.lib.errors import NotFound


@pytest.fixture
def holder():
    """Holds an advisory lock on a connection of its own, until the event that it returns is set."""
    threads, release = [], threading.Event()

    def hold(name, **options):
        taken = threading.Event()

        def run():
            with transaction.atomic():
                advisory_lock(name, **options)
                taken.set()
                release.wait(30)
            connection.close()

        threads.append(threading.Thread(target=run))
        threads[-1].start()
        assert taken.wait(30)
        return release

    yield hold
    release.set()
    for thread in threads:
        thread.join()


@pytest.mark.parametrize("lock", [lock_company, lock_company_shared])
def test_the_first_attempt_is_undone(live_world, holder, lock):
    company, attempts, commits = live_world.company, [], []
    release = holder(company.id)

    @in_transaction
    def write():
        attempts.append(Goal.objects.create(company=company, title="Once"))
        transaction.on_commit(lambda: commits.append(len(attempts)))
        try:
            lock(company.id)
        finally:
            release.set()

    write()

    assert (len(attempts), commits, list(Goal.objects.all())) == (2, [2], attempts[1:])


def test_sharers_do_not_wait_for_each_other(live_world, holder):
    holder(live_world.company.id, shared=True)
    attempts = []

    in_transaction(lambda: attempts.append(lock_company_shared(live_world.company.id)))()

    assert len(attempts) == 1


def test_an_inner_call_is_part_of_the_outer_transaction(world):
    @in_transaction
    def outer():
        in_transaction(Goal.objects.create)(company=world.company, title="Undone")
        lock_row(Goal, uuid.uuid4())

    with pytest.raises(NotFound):
        outer()

    assert not Goal.objects.exists()
