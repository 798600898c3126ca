"""Every move that is offered to a person can be made."""

import random
from contextlib import suppress

import pytest
from django.db import transaction

from paperclip.lib.errors import Refusal
from tasks.models import Status, Task
from tasks.services.checkout import checkout_task
from tasks.services.editing import update_task
from tasks.services.moves import allowed_moves
from tests.world import id_of, ok


def offered(world, task):
    return allowed_moves(Task.objects.get(id=id_of(task)), world.actor)


def make(world, task, to):
    if to == Status.IN_PROGRESS:
        checkout_task(actor=world.actor, task_id=task.id)
    else:
        update_task(actor=world.actor, task_id=task.id, status=to, comment="Because.")


def test_a_task_under_a_closed_parent_is_not_offered_for_reopening(world):
    parent = world.task(world.cto)
    subtask = world.task(world.backend, parentId=parent["id"])
    ok(world.board.move(parent, "cancelled"))
    assert offered(world, subtask) == []
    ok(world.board.move(parent, "todo"))
    assert Status.TODO in offered(world, subtask)


def add_task(world, dice, tasks):
    owners = [
        {},
        {"assigneeAgentId": id_of(world.backend)},
        {"assigneeUserId": str(world.user.id)},
        {"offeredToAgentIds": [id_of(world.backend), id_of(world.designer)]},
    ]
    other = id_of(dice.choice(tasks)) if tasks else None
    links = [{}, {"parentId": other}, {"parentId": other}, {"blockedByIssueIds": [other]}] if other else [{}]
    world.board.create(**dice.choice(owners), **dice.choice(links))


def disturb(world, dice, task):
    """Change the task in some way. A change that a rule refuses is skipped."""
    kind = dice.random()
    if kind < 0.55:
        with suppress(Refusal):
            make(world, task, dice.choice(list(Status)))
    elif kind < 0.65:
        world.board.post("{C}/approvals", type="request_board_approval", payload={}, issueIds=[id_of(task)])
    elif kind < 0.7:
        world.board.post("/agents/designer/terminate")
    else:
        ok(world.board.post("/agents/backend/resume"))  # Runs that achieve nothing stop it.
        with world.run(world.backend) as run:
            run.checkout(task)
            run.move(task, dice.choice(["done", "in_review", "blocked"]))


@pytest.mark.parametrize("seed", range(4))
def test_every_offered_move_succeeds(world, seed):
    dice, tasks, tried = random.Random(seed), [], set()
    world.configure(requireReview=bool(seed % 2))
    for step in range(30):
        if len(tasks) < 7:
            add_task(world, dice, tasks)
        tasks = list(Task.objects.order_by("number"))
        disturb(world, dice, dice.choice(tasks))
        for task in tasks if step % 3 == 2 else []:
            for to in offered(world, task):
                with transaction.atomic():
                    make(world, task, to)
                    transaction.set_rollback(True)
                tried.add(to)
    assert tried >= {Status.TODO, Status.BLOCKED, Status.CANCELLED}
