"""A form does what the person saw, once, and says what it did."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from agents.models import IdempotentReply
from tasks.models import Task
from tests.admin.support import TASKS, Admin
from tests.pages.support import Member, url_of
from tests.requests import ask
from tests.world import BRIEF, ok

NEW = {"title": "Once", "context": BRIEF, "warned": "no_assignee"}


def test_a_form_sent_many_times_at_once_makes_one_task(live_world):
    form = Member(live_world.user).form("/ACME/issues/new") | NEW

    def send(client):
        reply = client.post("/ACME/issues/new", form, follow=True)
        connection.close()
        return reply.redirect_chain[-1][0], "Created ACME-1." in reply.text

    with ThreadPoolExecutor(4) as pool:
        replies = set(pool.map(send, [Member(live_world.user) for _ in range(4)]))
    assert (replies, Task.objects.count()) == ({("/ACME/issues/ACME-1", True)}, 1)


def test_the_same_form_with_other_values_is_another_request(board):
    form = board.form("/ACME/issues/new") | NEW
    for title in ("One", "Two", "One"):
        board.post("/ACME/issues/new", form | {"title": title})
    assert Task.objects.count() == 2


def test_a_repeat_shows_the_same_key_which_is_not_stored(world, board):
    form = board.form("/ACME/agents/cto", do="make_key") | {"purpose": "laptop"}
    first, second = (re.search(r"pcp_\w+", board.post("/ACME/agents/cto", form).text)[0] for _ in range(2))
    assert (first, world.cto.keys.count()) == (second, 1)
    assert b"pcp_" not in bytes(IdempotentReply.objects.get().body)


def test_a_form_whose_reply_was_never_stored_is_not_run_again(board):
    form = board.form("/ACME/issues/new") | NEW
    board.post("/ACME/issues/new", form)
    IdempotentReply.objects.update(body=b"")
    assert (board.post("/ACME/issues/new", form).status_code, Task.objects.count()) == (409, 1)


def test_ticked_tasks_that_have_moved_are_not_cancelled(world, board):
    tasks = [world.task(world.backend), world.task(world.frontend)]
    ticks = board.ticks("/ACME/issues", *tasks)
    ok(world.run(world.backend).checkout(tasks[0]))
    world.finish(world.frontend, tasks[1], "in_review")
    page = board.submit("/ACME/issues", {"do": "cancel", "target": ticks, "cancel-comment": "No."}).text
    assert ("Now: Backend, in progress" in page, "Now: Frontend, in review" in page) == (True, True)
    assert [world.status(task) for task in tasks] == ["in_progress", "in_review"]


def test_a_comment_does_not_answer_a_question_that_its_writer_never_saw(world, board):
    task = world.task(world.ceo)
    with world.run(world.ceo) as run:
        ok(run.checkout(task))
        form = board.form(url_of(task), do="reply") | {"comment": "Go ahead"}
        ok(run.move(task, "blocked", "May I drop the database?"))
    refused = board.post(url_of(task), form)
    assert re.search("changed after you looked[^<]*May I drop the database", refused.text)
    assert (world.waits_on(task), board.form(refused, do="reply")["comment"]) == ("board", "Go ahead")


def test_work_that_was_handed_in_again_is_not_approved_unread(world, board):
    task = world.finish(world.ceo, world.task(world.ceo), "in_review")
    form = board.form("/ACME/", do="move:done")
    ok(world.board.move(task, "todo"))
    world.finish(world.ceo, task, "in_review")
    assert (board.post("/ACME/", form).status_code, world.status(task)) == (422, "in_review")


def test_a_hire_that_was_edited_is_not_approved_unread(world, board):
    hire = ok(world.run(world.cto).post("{C}/agent-hires", name="Intern"))
    url = f"/ACME/approvals/{hire['approval']['id']}"
    forms = [board.form(url, do="approve"), board.form("/ACME/agents/intern", do="approve_hire")]
    ok(world.board.patch("/agents/intern", runtimeConfig={"heartbeat": {"proactive": True}}))
    assert [board.post(url, form).status_code for form in forms] == [422, 422]


def test_no_goal_means_no_goal_and_a_subtask_follows_its_parent(world, board):
    top = world.goal(status="active", level="company")
    parent = world.task(goalId=world.goal("Below", parentId=top["id"])["id"])
    for typed in ({"goal_id": "none"}, {}, {"parent": parent["identifier"]}):
        board.submit("/ACME/issues/new", NEW | typed)
    made = Task.objects.filter(title="Once").order_by("number")
    assert [task.goal and task.goal.title for task in made] == [None, "Launch", "Below"]


def test_a_bulk_action_keeps_the_reason_and_counts_only_what_changed(world):
    blocked, other, board = world.blocked(world.ceo), world.task(world.cto), Admin(world.user)
    done = board.open(TASKS).act("Reassign", blocked, other).press("CEO", comment="Use the vault.")
    assert ("Reassigned 1 task." in done, "ACME-1 needed no change, and got your comment." in done) == (True, True)
    assert (world.comments(blocked)[-1]["body"], world.waits_on(blocked)) == ("Use the vault.", world.ceo)


def test_cancelling_counts_no_task_that_was_cancelled_before(world, board):
    tasks = [world.task(), ok(world.board.move(world.task(), "cancelled"))]
    assert "Cancelled 1 task." in board.bulk("/ACME/issues", "cancel", *tasks, **{"cancel-comment": "No."}).text


def test_an_answer_says_when_nothing_will_happen_yet(world, board):
    task, question = world.blocked(world.backend), ask(world)
    ok(world.board.post("/agents/backend/pause"))
    page = board.submit(url_of(task), {"comment": "Here."}, do="reply").text
    assert ("but Backend is stopped" in page, "Resume Backend" in page) == (True, True)
    page = board.submit(question.task.get_absolute_url(), {"comment": "Yes."}, do="reply").text
    assert "does not settle its open question" in page


def test_a_goal_is_set_on_a_parent_with_its_subtask(world):
    child, parent, goal = world.task(), world.task(goalId=world.goal("Old")["id"]), world.goal("New")
    ok(world.board.edit(child, parentId=parent["id"]))
    assert "goal of 2 tasks" in Admin(world.user).open(TASKS).act("Set goal", child, parent).press("New")
    assert {world.read(task)["goalId"] for task in (child, parent)} == {goal["id"]}


def test_what_would_be_refused_is_not_offered(world, board):
    task = world.task(world.backend)
    assert 'value="reassign:none"' in board.get(url_of(task)).text
    ok(world.run(world.backend).checkout(task))
    assert 'value="reassign:none"' not in board.get(url_of(task)).text
    assert "Nobody" not in Admin(world.user).open(TASKS, task).text.partition("Comments")[0]
    ok(world.board.post("/agents/designer/terminate"))
    assert board.get("/ACME/agents/designer/edit").url == "/ACME/agents/designer"


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"name": "Ada"}, "cannot run without this"),
        ({"name": "cto", "process.command": "true"}, "has this name"),
    ],
)
def test_a_hire_needs_a_command_and_a_name_of_its_own(board, typed, error):
    assert error in board.submit("/ACME/agents/new", typed).text


def test_terminating_says_where_the_work_goes(world, board):
    world.task(world.ceo)
    assert "It has ACME-1. Its tasks, goals, projects, routines and reports go to the Board." in (
        board.get("/ACME/agents/ceo").text
    )


def test_after_a_conflict_untouched_fields_are_fresh_and_the_newer_text_is_whole(world):
    task, newer = world.task(), "word " * 1000 + "the end"
    form = Admin(world.user).open(TASKS, task)
    ok(world.board.edit(task, title="Their title", description=newer))
    refused = form.save(description="Mine")
    assert (refused.value("title"), f"It is now: {newer}" in refused) == ("Their title", True)
    refused.save()
    assert (world.read(task)["title"], world.read(task)["description"]) == ("Their title", "Mine")


def test_a_comment_is_kept_when_the_agent_finishes_first(world):
    task = world.task(world.backend)
    asking = Admin(world.user).open(TASKS, task).press("I fixed it myself")
    world.finish(world.backend, task)
    assert asking.press("I fixed it myself", comment="Rotated the key.").value("comment") == "Rotated the key."


def test_blockers_offers_and_a_reviewer_are_set_in_the_admin_and_on_the_page(world, board):
    blocker, first, second = world.task(world.cmo), world.task(world.backend), world.task(world.backend)
    Admin(world.user).open(TASKS, first).save(blockers="acme-1", offered_to_ids=[world.cto.id, world.cmo.id])
    assert (world.waits_on(first), len(world.read(first)["offeredToAgentIds"])) == ("tasks", 2)
    assert [one["id"] for one in world.read(first)["blockedBy"]] == [blocker["id"]]
    assert "By Designer" in board.submit(f"{url_of(second)}/edit", {"reviewer": world.designer.id}).text
    world.finish(world.backend, second)
    assert world.waits_on(second) == world.designer


def test_a_policy_of_several_stages_survives_an_edit(world, board):
    task = world.task(world.backend, executionPolicy={"stages": [{"type": "review"}, {"type": "review"}]})
    board.submit(f"{url_of(task)}/edit", {"title": "Renamed"})
    assert (world.read(task)["title"], len(world.read(task)["executionPolicy"]["stages"])) == ("Renamed", 2)


def test_a_routine_that_moved_to_another_project_is_not_turned_on_unread(world, board):
    routine = ok(world.run(world.cto).post("{C}/routines", title="Nightly"))
    form = board.form(url := f"/ACME/routines/{routine['id']}", do="turn_on")
    ok(world.board.patch(f"/routines/{routine['id']}", projectId=ok(world.board.post("{C}/projects", name="P"))["id"]))
    assert "Project: P" in board.post(url, form).text


def test_a_menu_that_sends_nothing_is_not_an_edit_and_a_number_names_a_task(world, board):
    _, task = world.task(world.cmo), world.task(world.cto)
    form = board.form(url := f"{url_of(task)}/edit") | {"blockers": "#1"}
    del form["assignee"]
    board.post(url, form)
    assert (world.read(task)["assigneeAgentId"], world.waits_on(task)) == (str(world.cto.id), "tasks")


def test_a_reason_for_starting_is_posted(world):
    task = world.task(assigneeUserId=str(world.user.id))
    Admin(world.user).open(TASKS, task).press("Change status").press("In progress", comment="On it.")
    assert (world.status(task), world.comments(task)[-1]["body"]) == ("in_progress", "On it.")
