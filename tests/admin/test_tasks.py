from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from agents.admin import actions
from agents.models import Activity
from tasks.models import Task
from tasks.queries import search
from tests.admin.support import TASKS, Admin
from tests.world import id_of, ok


def agent(row):
    return str(row.id)


def cell(task, field):
    return f"{id_of(task)}-{field}"


def column(name):
    return list(Task.objects.order_by("number").values_list(name, flat=True))


def test_adding_and_reassigning_are_audited_and_wake_the_agent(world, board):
    board.open(f"{TASKS}add/").save(title="Write the launch post", assignee=agent(world.cmo))
    task = Task.objects.get()
    assert (task.identifier, task.status, task.created_by_user) == ("ACME-1", "todo", world.user)

    board.open(TASKS, task).save(assignee=agent(world.designer))
    assert world.wakes(world.cmo) == world.wakes(world.designer) == ["issue_assigned"]
    entry = Activity.objects.latest("id")
    assert (entry.user, list(entry.details["changes"])) == (world.user, ["assigneeAgentId"])


def test_saving_an_untouched_form_changes_nothing(world, board):
    offered = [id_of(world.backend), id_of(world.frontend)]
    task = world.task(title="Two\nlines", description="\n Lỗi\nđăng nhập ", offeredToAgentIds=offered)
    before = Task.objects.values().get()
    assert "Nothing was changed in" in board.open(TASKS, task).save()
    assert Task.objects.values().get() == before


def test_an_old_form_saves_what_was_edited_and_keeps_the_agents_work(world, board):
    task = world.task(world.backend)
    form = board.open(TASKS, task)
    ok(world.board.edit(task, description="A better brief."))
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        ok(run.assign(task, world.cto))
    form.save(priority="high")
    assert Task.objects.values_list("priority", "description", "assignee_agent").get() == (
        ("high", "A better brief.", world.cto.id)
    )


def test_a_field_changed_on_both_sides_is_shown_before_it_can_be_replaced(world, board):
    task = world.task(world.backend)
    form = board.open(TASKS, task)
    with world.run(world.cto) as run:
        ok(run.edit(task, description="The CTO's brief."))
    refused = form.save(description="My brief.", priority="low")
    assert "It is now: The CTO's brief." in refused
    assert (refused.value("description"), column("priority")) == ("My brief.", ["medium"])
    refused.save()
    assert (column("description"), column("priority")) == (["My brief."], ["low"])


def test_a_refusal_is_a_form_error_that_keeps_the_input(world, board):
    task = world.task(world.backend)
    refused = board.open(TASKS, task).save(title="Renamed", parent=task["identifier"])
    assert "wait on itself" in refused
    assert (refused.value("title"), column("title")) == ("Renamed", [task["title"]])


@pytest.mark.parametrize(
    "values", [{"seen-title": "", "title": "New"}, {"assignee": "9" * 30}, {"assignee": "?"}, {"title": "\0"}]
)
def test_a_mangled_form_is_an_error_on_the_page(world, board, values):
    assert "Nothing was saved" in board.open(TASKS, world.task(world.backend)).save(**values)


def test_the_list_saves_edited_cells_and_leaves_other_rows_alone(world, board):
    first, second, busy = (world.task(world.backend) for _ in range(3))
    listing = board.open(TASKS)
    world.finish(world.backend, busy)
    edits = {cell(first, "assignee"): world.user.id, cell(second, "priority"): "critical"}
    assert "Saved 2 tasks" in listing.press("Save changes", edits)
    assert column("assignee_user") == [world.user.id, None, None]
    assert column("priority") == ["medium", "critical", "medium"]


def test_one_stale_row_saves_nothing_and_keeps_every_edit(world, board):
    first, taken = world.task(world.backend), world.task(world.backend)
    listing = board.open(f"{TASKS}?status=todo")
    ok(world.run(world.backend).checkout(taken))
    edits = {cell(task, "assignee"): agent(world.frontend) for task in (first, taken)}

    refused = listing.press("Save changes", edits)
    assert "It is now: Backend, in progress" in refused
    assert {name: refused.value(name) for name in edits} == edits
    assert (column("assignee_agent"), world.wakes(world.frontend)) == ([world.backend.id] * 2, [])
    refused.press("Save changes")
    assert column("assignee_agent") == [world.frontend.id] * 2


def test_reassigning_a_filtered_set_asks_one_reason_and_leaves_closed_tasks_out(world, board):
    tasks = [world.task(assignee) for assignee in (world.backend, world.backend, world.backend, world.cmo)]
    world.finish(world.backend, tasks[2])
    asking = board.open(f"{TASKS}?agent={world.backend.id}").act("Reassign", tasks[0], select_across="1")
    assert "Left out, as this does not apply to it: ACME-3" in asking
    done = asking.press("Frontend", comment="Backend is busy.")
    assert done.address == f"{TASKS}?agent={world.backend.id}"
    assert column("assignee_agent") == [world.frontend.id, world.frontend.id, world.backend.id, world.cmo.id]
    assert [comment["body"] for comment in world.comments(tasks[1])] == ["Backend is busy."]


def test_a_bulk_action_stops_if_a_task_moved_while_the_reason_was_typed(world, board):
    tasks = [world.task(world.backend) for _ in range(2)]
    asking = board.open(TASKS).act("Reassign", *tasks)
    ok(world.run(world.backend).checkout(tasks[1]))
    refused = asking.press("Frontend", comment="Mine.")
    assert "The status of ACME-2 Fix the sign-in page changed after you looked" in refused
    assert (refused.value("comment"), column("assignee_agent")) == ("Mine.", [world.backend.id] * 2)


def test_a_bulk_action_names_what_it_left_out(world, board):
    tasks = [world.task(world.backend, status="backlog"), world.task()]
    refused = board.open(TASKS).act("Change status", *tasks).press("To do", comment="Go.")
    assert "ACME-2 Fix the sign-in page: A task to do needs an assignee" in refused
    assert (column("status"), column("comment_count")) == (["todo", "backlog"], [1, 0])
    assert "Moved 1 task." in refused


def test_cancelling_a_parent_with_its_subtask_needs_a_reason(world, board):
    parent = world.task(world.cto)
    child = world.task(world.backend, parentId=parent["id"])
    asking = board.open(TASKS).act("Cancel work", parent, child).press("Cancel work")
    assert "This field is required" in asking
    asking.press("Cancel work", comment="Out of scope.")
    assert column("status") == ["cancelled"] * 2


def test_priority_and_goal_can_be_set_in_bulk(world, board):
    tasks, goal = [world.task(), world.task()], world.goal("Launch")
    board.open(TASKS).act("Set priority", *tasks).press("Low").act("Set goal", *tasks).press("Launch")
    assert (column("priority"), [str(pk) for pk in column("goal")]) == (["low"] * 2, [goal["id"]] * 2)


def test_too_many_rows_are_refused(world, board, monkeypatch):
    monkeypatch.setattr(actions, "MAX_ROWS", 1)
    assert "Choose at most 1 task" in board.open(TASKS).act("Reassign", world.task(), world.task())


def test_a_tasks_page_answers_a_block_and_finishes_it(world, board):
    task = world.blocked(world.ceo, "<b>Sign</b> the contract.")
    shown = board.open(TASKS, task)
    assert "<b>Sign</b> the contract." in shown
    shown = shown.press("Comment").press("Comment", comment="Signed.")
    assert world.waits_on(task) == world.ceo
    shown = shown.press("I fixed it myself").press("I fixed it myself", comment="Sent it.")
    assert "in progress → done" in shown


def test_filters_and_search_find_the_right_tasks(world, board):
    goal = world.goal("Launch")
    world.task(world.backend, title="Lỗi đăng nhập", goalId=world.goal("Web", parentId=goal["id"])["id"])
    world.blocked(world.ceo)
    world.task(priority="low")
    expected = {
        f"goal={goal['id']}": [1],
        "q=loi+dang+nhap": [1],
        "q=acme-2": [2],
        "status=board": [2],
        "agent=none": [3],
        "status=open&priority=low": [3],
        "q=zebra": [],
    }
    found = {query: board.open(f"{TASKS}?{query}") for query in expected}
    assert {query: [n for n in (1, 2, 3) if f"ACME-{n}" in found[query]] for query in found} == expected


def test_a_common_word_finds_the_newest_tasks_and_a_rare_one_reaches_the_oldest(world, board, monkeypatch):
    monkeypatch.setattr(search, "RECENT_TASKS", 3)
    monkeypatch.setattr(search, "ENOUGH_MATCHES", 2)
    tasks = [world.task(title=title) for title in ("Zebra invoice", "Other", "Invoice", "Other")]
    ok(world.board.say(tasks[3], "See the invoices."))
    common, rare = board.open(f"{TASKS}?q=invoice"), board.open(f"{TASKS}?q=zebra")
    assert [[n for n in range(1, 5) if f"ACME-{n}" in found] for found in (common, rare)] == [[3, 4], [1]]
    assert ["these are the newest" in found for found in (common, rare)] == [True, False]


def test_bulk_edits_in_opposite_orders_race_without_deadlock(live_world):
    parent = live_world.task(live_world.cto)
    tasks = [live_world.task(live_world.backend, parentId=parent["id"]) for _ in range(6)]

    def edit(turn):
        admin, priority = Admin(live_world.user), ["low", "high", "critical"][turn % 3]
        if turn % 3 == 0:
            edits = {cell(task, "priority"): priority for task in tasks}
            admin.open(f"{TASKS}?o={'-1' if turn % 2 else '1'}").press("Save changes", edits)
        elif turn % 3 == 1:
            admin.open(TASKS).act("Set priority", *tasks).press("High")
        else:
            ok(live_world.board.edit(tasks[-1], blockedByIssueIds=[tasks[turn % 5]["id"]]))
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(edit, range(12)))
    assert len(set(column("priority")[1:])) == 1


def test_unassigning_a_task_to_do_parks_it(world, board):
    board.open(TASKS, world.task(world.backend)).save(assignee="none")
    assert (column("status"), column("assignee_agent")) == (["backlog"], [None])


def test_a_terminated_agents_task_is_reopened_for_its_manager(world, board):
    task = world.finish(world.backend, world.task(world.backend))
    ok(world.board.post("/agents/backend/terminate"))
    board.open(TASKS).act("Change status", task).press("To do", comment="It broke again.")
    assert (column("status"), column("assignee_agent_id")) == (["todo"], [world.cto.id])
