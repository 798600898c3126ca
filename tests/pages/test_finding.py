"""Searches and filters find what a person means, and say what they leave out."""

import re

import pytest

from tasks.models import Task
from tests.benchmarks.seed import seed
from tests.costs.support import report
from tests.requests import PAYLOADS, ask, request_approval
from tests.world import id_of, ok


def listed(board, query):
    page = board.get(f"/ACME/issues?{query}").context
    return [task.identifier for group in page.get("groups") or page.get("columns") or [] for task in group.tasks]


@pytest.mark.parametrize("text", ["ACME-1", "acme-1", "%231", "1"])
@pytest.mark.parametrize("view", ["group=status", "group=goal", "view=board"])
def test_the_task_that_a_search_names_comes_first(world, board, text, view):
    world.task(priority="low")
    for _ in range(11):
        world.task(world.backend, priority="high")
    found = listed(board, f"q={text}&{view}")
    assert (found[0], sorted(found[1:])) == ("ACME-1", ["ACME-10", "ACME-11", "ACME-12"])


def test_the_pages_of_such_a_search_hold_every_match_once(world, board):
    seed(world, 200, thread=1)
    pages = [listed(board, f"q=ACME-1&page={page}") for page in (1, 2, 3)]
    assert [len(page) for page in pages[:2]] == [50, 50]
    found = [name for page in pages for name in page]
    assert len(found) == len(set(found))
    assert set(found) >= set(Task.objects.filter(identifier__startswith="ACME-1").values_list("identifier", flat=True))


def test_a_quick_search_reaches_an_old_task_by_its_number(world, board, monkeypatch):
    seed(world, 1100, thread=1)
    monkeypatch.setattr("paperclip.dashboard.views.task_list.SEARCHED_IN_FULL", 1000)
    assert listed(board, "q=%231")[0] == "ACME-1"


def test_the_named_task_obeys_the_other_filters(world, board):
    world.task()
    assert listed(board, "q=ACME-1&status=todo") == []


@pytest.mark.parametrize("text", ["acme-2", "%232", "2"])
def test_a_task_is_named_in_the_same_ways_everywhere(world, other_world, board, text):
    other_world.task(), other_world.task()
    world.task(title="Step 2")
    task = world.task(world.cto)
    world.task(parentId=task["id"])
    ok(report(world.board, 700, agentId=id_of(world.cto), issueId=task["id"]))
    assert [found.identifier for found in board.get(f"/ACME/search?q={text}").context["tasks"]] == ["ACME-2"]
    events = board.get(f"/ACME/activity?task={text}").context["events"]
    assert {str(event.row.entity_id) for event in events} == {task["id"]}
    assert listed(board, f"parent={text}") == ["ACME-3"]
    assert str(board.get(f"/ACME/costs?task={text}").context["total"]) == "$7.00"


def test_a_billing_code_is_found_in_any_case(world, board):
    tasks = [world.task(billingCode=code) for code in ("GROWTH", "Growth", "Growth-2")]
    ok(report(world.board, 700, agentId=id_of(world.cto), issueId=tasks[0]["id"]))
    assert sorted(listed(board, "billing_code=growth")) == ["ACME-1", "ACME-2"]
    assert str(board.get("/ACME/costs?billing_code=growth").context["total"]) == "$7.00"


def test_the_board_says_that_it_leaves_out_cancelled_matches(world, board):
    world.task(title="Order flour")
    ok(world.board.move(world.task(title="Order sugar"), "cancelled"))
    text = board.get("/ACME/issues?view=board&q=sugar").text
    assert ("leaves out 1 cancelled task." in text, "No tasks match" in text) == (True, False)
    link = re.search(r'href="\?([^"]*)">Show it', text)[1].replace("&amp;", "&")
    assert listed(board, link) == ["ACME-2"]
    assert "leaves out" not in board.get("/ACME/issues?view=board&q=flour").text


def test_needs_you_leads_to_as_many_things_as_the_badge_counts(world, board):
    ask(world, *PAYLOADS), request_approval(world)
    world.task(assigneeUserId=str(world.user.id))
    with world.run(world.cmo) as run:
        ok(run.post("{C}/agent-hires", name="Copywriter"))
    start = board.get("/ACME/goals").text
    badge = int(re.search(r'title="Waiting on you">(\d+)', start)[1])
    url = re.search(r'href="([^"]*)"><svg[^\n]*</svg>Needs you', start)[1]
    assert board.get("/ACME/search?q=needs").context["places"][0].url == url
    section = board.get(url).text.partition('id="needs-you"')[2].partition('id="blocked"')[0]
    assert section.count('<li class="stuck"') == badge == 7


def test_needs_you_says_how_many_it_leaves_out(world, board):
    for _ in range(12):
        world.task(assigneeUserId=str(world.user.id))
    assert "These are 10 of 12 tasks." in board.get("/ACME/").text


def test_a_running_task_with_a_question_waits_on_you(world, board):
    task, kind = world.task(world.backend), "request_confirmation"
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        ok(run.post(f"/issues/{task['id']}/interactions", kind=kind, payload=PAYLOADS[kind]))
        assert listed(board, "waiting=you") == ["ACME-1"]
