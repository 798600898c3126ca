import pytest

from paperclip.dashboard.markdown import to_html
from paperclip.dashboard.views.task import Move
from tasks.models import Task
from tests.pages.support import url_of
from tests.world import BRIEF, ok


def test_only_legal_moves_are_offered_and_each_works(world, board):
    def in_review():
        task = world.task(world.backend)
        return world.finish(world.backend, task, "in_review")

    expected = [
        (world.task, ["Cancel"]),
        (lambda: world.task(world.backend), ["Block", "Move to backlog", "Cancel"]),
        (lambda: world.task(assigneeUserId=str(world.user.id)), ["Start", "Block", "Move to backlog", "Cancel"]),
        (in_review, ["Approve", "Request changes", "Cancel"]),
        (lambda: world.blocked(world.backend), ["Unblock", "Move to backlog", "Cancel"]),
        (lambda: world.finish(world.backend, world.task(world.backend)), ["Reopen"]),
    ]
    for make, labels in expected:
        page = board.get(url_of(make()))
        moves = page.context["moves"]
        moves += [Move("cancel", "cancelled", "Cancel", True)] * ('value="cancel"' in page.text)
        assert [move.label for move in moves] == labels
        for move in moves:
            task = make()
            board.submit(url_of(task), {"comment": "Because." * move.needs_reason}, do=move.do)
            assert world.status(task) == move.to


def test_i_fixed_it_myself_records_each_step(world, board):
    task = world.blocked(world.backend)
    board.submit(url_of(task), {"comment": "Rotated the key."}, do="take_over")
    steps = [(move["toStatus"], move["actorType"]) for move in world.moves(task)[-3:]]
    assert steps == [("todo", "user"), ("in_progress", "user"), ("done", "user")]


def test_a_stale_action_changes_nothing_and_keeps_what_was_typed(world, board):
    task = world.blocked(world.backend)
    form = board.form("/ACME/", do="cancel") | {"comment": "Nobody needs <this>."}
    ok(world.board.say(task, "Here it is."))
    world.finish(world.backend, task)
    response = board.post("/ACME/", form)
    assert (response.status_code, world.status(task)) == (422, "done")
    assert "changed after you looked" in response.text
    assert "Nobody needs &lt;this&gt;." in response.text


def test_properties_change_through_the_services(world, board):
    task, goal = world.task(world.backend), world.goal()
    for do, value in [("set_priority", "high"), ("set_goal", goal["id"]), ("reassign", world.cto.id)]:
        board.choose(url_of(task), do, value)
    now = world.read(task)
    assert (now["priority"], now["goalId"], now["assigneeAgentId"]) == ("high", goal["id"], str(world.cto.id))
    assert "assigned this to CTO" in board.get(url_of(task)).text
    board.choose(url_of(task), "reassign", "none")
    assert world.status(task) == "backlog"


def test_an_edit_saves_only_what_changed_and_never_over_unseen_work(world, board):
    task = world.task(world.backend, description="Two\nlines\n")
    url = url_of(task) + "/edit"
    form = board.form(url)
    ok(world.board.edit(task, description="What the agent learned."))
    assert board.post(url, form | {"title": "Mine"}).status_code == 302
    assert (world.read(task)["title"], world.read(task)["description"]) == ("Mine", "What the agent learned.")

    refused = board.post(url, form | {"title": "Mine", "description": "My brief."})
    assert "It is now: What the agent learned." in refused.text
    assert board.post(url, board.form(refused)).status_code == 302
    assert world.read(task)["description"] == "My brief."


def test_a_refused_link_is_a_form_error(world, board):
    first, second = world.task(world.backend), world.task(world.backend)
    board.submit(url_of(first) + "/edit", {"blockers": "acme-2"})
    assert world.waits_on(first) == "tasks"
    for blockers in ("ACME-1", "ACME-99"):
        response = board.submit(url_of(second) + "/edit", {"blockers": blockers, "title": "Kept"})
        assert (response.status_code, board.form(response)["title"]) == (422, "Kept")


def test_warnings_come_before_saving_and_never_refuse(world, board):
    warned = board.submit("/ACME/issues/new", {"title": "Vague"})
    assert [warning.code for warning in warned.context["warnings"]] == ["vague_brief", "no_assignee"]
    assert not Task.objects.exists()
    board.post("/ACME/issues/new", board.form(warned) | {"warned": ["vague_brief", "no_assignee"]})
    assert Task.objects.get().status == "backlog"


def test_a_new_subtask_gets_the_brief_template(world, board):
    parent = world.task(goalId=world.goal()["id"])
    typed = {"title": "Part", "assignee": world.backend.id, "context": BRIEF, "check": "Run it.", "reviewer": "manager"}
    board.submit("/ACME/issues/new?parent=ACME-1", typed)
    task = Task.objects.get(title="Part")
    assert task.description == f"## Context\n\n{BRIEF}\n\n## How to check\n\nRun it."
    assert (str(task.parent_id), str(task.goal_id)) == (parent["id"], parent["goalId"])
    assert world.finish(world.backend, task)["status"] == "in_review"


def test_the_timeline_shows_each_comment_once_with_its_run(world, board, monkeypatch):
    task = world.blocked(world.backend, "No password.")
    ok(world.board.say(task, "Here it is."))
    entries = board.get(url_of(task)).context["entries"]
    assert [(entry.comment and entry.comment.body, [e.before for e in entry.events]) for entry in entries] == [
        (None, ["created "]),
        (None, ["started "]),
        ("No password.", ["blocked "]),
        ("Here it is.", []),
    ]
    assert entries[2].run_url == world.backend.runs.get().get_absolute_url()
    monkeypatch.setattr("paperclip.dashboard.history.RECENT_COMMENTS", 1)
    assert [len(board.get(url_of(task) + end).context["entries"]) for end in ("", "?history=all")] == [1, 4]


@pytest.mark.parametrize(
    "source",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "![tracker](https://example.com/pixel.png) ![](data:image/png;base64,AAAA)",
        "[a](javascript:alert(1)) [b](data:text/html,x) [c](vbscript:x) <javascript:alert(1)>",
        '[![a" onload="x](https://example.com/a.png)](https://example.com "b\\" onclick=\\"y")',
    ],
)
def test_markdown_runs_and_loads_nothing(source):
    html = to_html(source, "ACME")
    for danger in ("<script", "<img", 'href="javascript', 'href="data', 'href="vbscript', 'onclick="y" '):
        assert danger not in html


def test_markdown_links_tasks_and_mentions_but_not_code():
    agent = "0" * 8 + "-0000" * 3 + "-" + "0" * 12
    html = to_html(f"ACME-2, `ACME-3`, main.py, [ACME-4](/x), [@CTO](agent://{agent})", "ACME")
    assert [part.partition('"')[0] for part in html.split('href="')[1:]] == [
        "/ACME/issues/ACME-2",
        "/x",
        f"/ACME/agents/{agent}",
    ]


def test_the_timeline_says_a_move_once(world, board):
    task = ok(world.board.edit(world.task(world.backend), status="backlog"))
    [event] = board.get(url_of(task)).context["entries"][-1].events
    assert (event.after, event.note) == (" to the backlog", "")


def test_a_closed_task_with_nobody_to_go_back_to_can_be_reopened(world, board):
    orphan, nobodys = world.finish(world.backend, world.task(world.backend)), world.task()
    ok(world.board.move(nobodys, "cancelled"))
    ok(world.board.post("/agents/backend/terminate"))
    for task in (nobodys, orphan):
        shown = board.submit(url_of(task), {"comment": "It is needed after all."}, do="move:todo").text
        assert world.status(task) == "todo"
    assert "assigned this to CTO" in shown


def test_an_answer_says_who_has_the_task_now(world, board):
    task = world.blocked(world.backend)
    first, second = (board.submit(url_of(task), {"comment": "Use this."}, do="reply").text for _ in range(2))
    assert f"Answered {task['identifier']}. It is back with Backend." in first
    assert f"Commented on {task['identifier']}." in second
