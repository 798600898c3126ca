import csv
import io

import pytest

from tasks.models import Task
from tests.benchmarks.seed import seed
from tests.pages.support import crowd
from tests.world import ok


def listed(board, query=""):
    return [task.identifier for group in board.get(f"/ACME/issues?{query}").context["groups"] for task in group.tasks]


def test_each_filter_finds_its_tasks(world, board):
    task = crowd(world)
    expected = {
        "status=blocked&status=in_review": [1, 3, 4, 10, 11],
        f"goal={task.goal_id}": [1, 2, 4, 5, 6],
        f"assignee={world.backend.id}&assignee={world.user.id}": [3, 7, 11],
        "assignee=none": [6, 8],
        "priority=critical": [1],
        f"project={task.project_id}": [1, 2],
        "billing_code=growth": [5],
        "q=loi+dang+nhap": [1, 9, 12],
        "waiting=you": [1, 4, 7, 10, 11],
        "waiting=stuck&priority=medium": [3, 10, 11],
        "parent=ACME-1": [2],
    }
    assert {query: sorted(int(name[5:]) for name in listed(board, query)) for query in expected} == expected


@pytest.mark.parametrize("query", ["status=nonsense", "goal=7", "assignee=%00", "project=x", "q=" + "a" * 501])
def test_a_bad_filter_matches_nothing_and_says_so(world, board, query):
    world.task()
    response = board.get(f"/ACME/issues?{query}")
    assert (response.context["total"], 'role="alert"' in response.text) == (0, True)
    assert board.get(f"/ACME/issues.csv?{query}").status_code == 400


@pytest.mark.parametrize("group", ["status", "goal", "priority"])
def test_the_pages_hold_every_task_once(world, board, group):
    seed(world, 130, thread=1)
    found = [name for page in (1, 2, 3) for name in listed(board, f"group={group}&page={page}")]
    assert sorted(found) == sorted(Task.objects.values_list("identifier", flat=True))


def test_a_search_that_stops_at_the_newest_says_so_and_can_go_on(world, board, monkeypatch):
    seed(world, 1100, thread=1)
    monkeypatch.setattr("paperclip.dashboard.views.task_list.SEARCHED_IN_FULL", 1000)
    quick, full = (board.get(f"/ACME/issues?q=customers{more}") for more in ("", "&older=1"))
    assert (quick.context["total"] < 1100, "Include older tasks" in quick.text) == (True, True)
    assert (full.context["total"], "Include older tasks" in full.text) == (1100, False)


def test_one_refusal_holds_up_no_other_task(world, board):
    open_task, closed = world.task(world.backend), world.task(world.backend)
    world.finish(world.backend, closed)
    response = board.bulk("/ACME/issues", f"reassign:{world.cto.id}", open_task, closed)
    assert "Reassigned 1 task." in response.text
    assert "Left out 1 task. “Reassign” does not apply to ACME-2" in response.text
    assert "issue_assigned" in world.wakes(world.cto)


def test_cancelling_many_needs_a_reason(world, board):
    task = world.task()
    assert board.bulk("/ACME/issues", "cancel", task).status_code == 422
    board.bulk("/ACME/issues", "cancel", task, **{"cancel-comment": "Out of scope."})
    assert (world.status(task), world.comments(task)[0]["body"]) == ("cancelled", "Out of scope.")


def test_select_all_takes_the_tasks_that_matched_and_no_other(world, board, monkeypatch):
    monkeypatch.setattr("paperclip.dashboard.views.task_list.PAGE_SIZE", 1)
    tasks = [world.task(world.backend), world.task(world.backend), world.task(world.frontend)]
    url = f"/ACME/issues?assignee={world.backend.id}"
    shown = board.get(url).context["all_targets"]
    ok(world.board.assign(tasks[0], world.cto))
    ok(world.board.assign(tasks[2], world.backend))
    refused = board.submit(url, {"do": "cancel", "target": shown, "cancel-comment": "No."})
    assert "The assignee of ACME-1 Fix the sign-in page changed after you looked. Now: CTO" in refused.text
    board.submit(url, {"do": "set_priority:low", "target": shown})
    assert [(one["status"], one["priority"]) for one in map(world.read, tasks)] == [
        *[("todo", "low")] * 2,
        ("todo", "medium"),
    ]


def test_exported_cells_cannot_become_formulas(world, board, monkeypatch):
    monkeypatch.setattr("paperclip.transfer.csv.exporting.BATCH", 2)
    for title in ["=1+1", "+1", "-1", "@SUM(A1)", 'Đăng "nhập"; =1']:
        ok(world.board.create(world.backend, title=title))
    world.task(title="Filtered out")
    text = b"".join(board.get("/ACME/issues.csv?status=todo").streaming_content).decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["Title"] for row in rows] == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", 'Đăng "nhập"; =1']
    assert {row["Assignee"] for row in rows} == {"Backend"}


def test_cancelling_a_parent_with_its_subtask_gives_the_reason_once(world, board):
    parent = world.task(world.cto)
    child = world.task(world.backend, parentId=parent["id"])
    done = board.bulk("/ACME/issues", "cancel", child, parent, **{"cancel-comment": "Out of scope."})
    assert "Cancelled 2 tasks." in done.text
    assert (world.status(child), world.comments(child)) == ("cancelled", [])
