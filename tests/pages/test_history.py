"""The history says what each field changed from and to."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.changes import with_names
from agents.models import Activity
from paperclip.dashboard.history import phrase
from tests.pages.support import url_of
from tests.world import id_of, ok


def test_a_tasks_changes_are_told_by_name(world, board):
    old, new = world.goal("Launch"), world.goal("Grow {} <fast>")
    task, blocker = world.task(world.backend, goalId=old["id"]), world.task()
    label = ok(world.board.post("{C}/labels", name="Bug", color="#112233"))
    project = ok(world.board.post("{C}/projects", name="Mobile"))
    edits = {
        "assigned this to CMO (was Backend)": {"assigneeAgentId": id_of(world.cmo)},
        "assigned this to acme-board (was CMO)": {"assigneeUserId": str(world.user.id)},
        "changed the goal of this from Launch to Grow {} &lt;fast&gt;": {"goalId": new["id"]},
        "changed the project of this from none to Mobile": {"projectId": project["id"]},
        "changed the labels of this from none to Bug": {"labelIds": [label["id"]]},
        "made this high priority (was medium)": {"priority": "high"},
        "changed the title of this from “Fix the sign-in page” to “Fix it”": {"title": "Fix it"},
        "changed the blockers of this (added ACME-2)": {"blockedByIssueIds": [blocker["id"]]},
    }
    for body in edits.values():
        ok(world.board.edit(task, **body))
    shown = board.get(url_of(task)).text
    assert [words for words in edits if words not in shown] == []


def test_other_changes_are_told_and_private_values_are_not(world, board):
    parent, goal = world.goal("Launch"), world.goal("Grow")
    ok(world.board.patch(f"/goals/{goal['id']}", parentId=parent["id"]))
    ok(world.board.patch("/agents/backend", reportsTo=id_of(world.cmo)))
    ok(world.board.patch("/agents/backend", instructions="Keep this private."))
    ok(world.board.patch(f"/agents/{world.backend.id}/budgets", budgetMonthlyCents=5000))
    shown = board.get("/ACME/activity").text
    for words in ("from none to Launch", "from CTO to CMO", "from none to $50.00", "changed the instructions of"):
        assert words in shown
    assert "Keep this private" not in shown


def test_all_names_take_two_queries(world):
    for number in range(6):
        goal, task = world.goal(f"Goal {number}"), world.task(world.hire(f"Agent {number}"))
        ok(world.board.edit(task, goalId=goal["id"], assigneeUserId=str(world.user.id)))
    rows = list(Activity.objects.all())
    with CaptureQueriesContext(connection) as captured:
        sentences = " ".join(map(phrase, with_names(rows)))
    assert (len(captured), "(was Agent 5)" in sentences, "to Goal 5" in sentences) == (2, True, True)
