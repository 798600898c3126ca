"""A long list is either walked or fetched, and nobody can tell which from the reply."""

import pytest
from django.db import connection

from paperclip.lib.db.paging import has_many_matches
from tasks.models import Task
from tasks.queries import search, visibility
from tasks.queries.inbox import INBOX_LIMIT
from tests.world import ok


@pytest.fixture(params=["walked", "fetched"])
def either_way(request, monkeypatch):
    for module in (search, visibility):
        monkeypatch.setattr(module, "has_many_matches", lambda rows, wanted: request.param == "walked")


def test_an_agent_lists_just_the_tasks_and_history_that_it_may_read(world, either_way):
    me, other = world.backend, world.designer
    root = world.task(other, title="grandparent")
    parent = world.task(other, title="parent", parentId=root["id"])
    blocker = world.task(other, title="blocker")
    own = world.task(me, title="own", parentId=parent["id"], blockedByIssueIds=[blocker["id"]])
    child = world.task(other, title="child", parentId=own["id"])
    world.task(title="offered", offeredToAgentIds=[str(me.id), str(other.id)])
    ok(world.board.say(world.task(other, title="mentioned"), "@backend look"))
    world.task(other, title="hidden grandchild", parentId=child["id"])
    world.task(other, title="hidden sibling", parentId=parent["id"])
    world.task(other, title="hidden waiter", blockedByIssueIds=[own["id"]])
    world.task(other, title="hidden stranger")
    goal, run = world.goal(), world.run(me)
    ok(run.create(title="created"))

    readable = {str(task.id) for task in Task.objects.exclude(title__startswith="hidden")}
    assert {str(task.id) for task in Task.objects.all() if run.read(task).status_code == 200} == readable
    assert {task["id"] for task in ok(run.get("{C}/issues"))} == readable
    assert {entry["entityId"] for entry in ok(run.get("{C}/activity"))} == {*readable, goal["id"], str(me.id)}


def test_a_search_pages_through_every_match_in_order(world, either_way):
    for number in range(20):
        task = world.task(title=f"Feed the {'zebra' if number in (0, 3) else 'cat'}", priority="low")
        if number == 1:
            ok(world.board.say(task, "And the zebras."))
    world.task(title="Zebra on the loose", priority="high")

    pages = [world.board.get(f"{{C}}/issues?q=zebra&limit=2&offset={offset}") for offset in (0, 2)]

    assert [[task["issueNumber"] for task in ok(page)] for page in pages] == [[21, 4], [2, 1]]
    assert ["next" in page["Link"] for page in pages] == [True, False]


def test_rows_are_many_past_the_square_root_of_the_page_times_the_table(world):
    for number in range(16):
        world.task(priority="high" if number < 5 else "low")
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE tasks_task")

    high = Task.objects.filter(priority="high")

    assert (has_many_matches(high, wanted=1), has_many_matches(high, wanted=2)) == (True, False)


def test_an_offer_to_the_most_agents_fits_its_index(world):
    agents = [str(world.hire(f"Agent {number}").id) for number in range(100)]
    assert len(world.task(offeredToAgentIds=agents)["offeredToAgentIds"]) == 100


def test_an_agent_is_warned_only_about_tasks_that_involve_its_team(world):
    parent = world.task(world.designer, description="Vague.")
    own = world.task(world.backend, description="Vague.", parentId=parent["id"])

    [warning] = ok(world.run(world.cto).get("{C}/warnings"))

    assert (warning["count"], [task["id"] for task in warning["issues"]]) == (1, [own["id"]])


def test_a_full_inbox_holds_the_head_of_a_longer_queue(world):
    queue = [world.task(world.backend, priority="high") for _ in range(INBOX_LIMIT)]
    urgent, started = world.task(world.backend, priority="critical"), world.task(world.backend, priority="low")
    answered = world.blocked(world.backend, priority="low")
    ok(world.board.say(answered, "Here it is."))
    ok(world.run(world.backend).checkout(started))

    head = [task["id"] for task in (started, answered, urgent, *queue)][:INBOX_LIMIT]
    assert [task_id for task_id, _ in world.inbox(world.backend)] == head
