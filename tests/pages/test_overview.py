from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Activity
from paperclip.adapters.run_log import append_log
from paperclip.dashboard.live import HEADER
from tests.pages.support import crowd, html_addresses
from tests.world import ok


def titles(rows):
    return [task.title for task in rows.tasks]


def test_needs_you_has_what_waits_on_the_board_and_no_backlog(world, board):
    crowd(world)
    page = board.get("/ACME/").context
    assert sorted(task.waiting_reason for task in page["mine"].tasks) == ["blocked", "review", "work"]
    assert sorted(agent.status for agent in page["stopped"]) == ["error"]
    assert [approval.type for approval in page["requests"].approvals] == ["hire_agent", "request_board_approval"]
    assert [(task.blocked_reason, task.waiting_agent) for task in page["stuck"].tasks] == [
        ("I need the staging password.", world.cto)
    ]


def test_a_stalled_task_is_listed_with_the_blocked(world, board, clock):
    world.task(world.backend, title="Forgotten")
    clock.pass_deadline()
    assert titles(board.get("/ACME/").context["stuck"]) == ["Forgotten"]


def test_the_goal_filter_narrows_everything(world, board):
    goal, other = world.goal("Launch"), world.goal("Support")
    below = world.goal("Pricing", parentId=goal["id"])
    world.finish(world.backend, world.task(world.backend, goalId=below["id"], title="Inside"))
    world.task(world.frontend, goalId=below["id"], title="Inside too")
    world.task(goalId=other["id"], title="Outside", description="")
    world.blocked(world.designer)
    response = board.get(f"/ACME/?goal={goal['id']}")
    page = response.context
    assert {status: count for status, count in page["counts"] if count} == {"todo": 1, "done": 1}
    assert [(row.goal.title, row.percent) for row in page["goals"]] == [("Launch", 50), ("Pricing", 50)]
    assert [workload.agent for workload in page["team"]] == [world.frontend]
    assert (page["warnings"], page["stuck"].count, page["days"][-1].count) == ([], 0, 1)
    assert "Outside" not in response.text


def test_changes_count_from_the_last_visit_and_survive_a_reload(world, board, clock):
    world.task(world.backend, title="Old news")
    board.get("/ACME/")
    clock.advance(8 * 3600)
    world.finish(world.backend, world.task(world.backend, title="Overnight"))
    for _ in range(2):
        changes = board.get("/ACME/").context["changes"]
        assert changes["totals"] == [("New", 1), ("Done", 1)]
        assert {event.row.entity_name for event in changes["events"]} == {"ACME-2 Overnight"}


def test_query_counts_do_not_grow_with_the_rows(world, board):
    def counts():
        found = {}
        for name, url in html_addresses(task).items():
            board.get(url)
            with CaptureQueriesContext(connection) as queries:
                assert board.get(url).status_code == 200, url
            found[name] = len(queries)
        return found

    task = crowd(world)
    ok(world.board.say(task, "Answered first: that changes who it waits on, which is not what is measured."))
    few = counts()
    for round in (1, 2):
        crowd(world, round)
        ok(world.board.say(task, "More."))
        ok(world.board.delegate(task, world.backend))
    assert {name: count for name, count in counts().items() if count > few[name]} == {}


def poll(client, url):
    """A function that says whether the page has changed since it was loaded."""
    version = client.get(url).context["viewer"].version
    return lambda: client.get(url, headers={HEADER: version}).status_code == 200


def test_an_unchanged_page_costs_one_query(world, other_world, board, django_assert_num_queries):
    has_changed = poll(board, "/ACME/")
    other_world.task()
    with django_assert_num_queries(1):
        assert not has_changed()
    world.task()
    assert has_changed()


def test_runs_and_logs_are_noticed_though_they_write_no_history(world, board):
    has_changed = poll(board, "/ACME/")
    run = world.run(world.backend)
    assert has_changed()
    overview_changed, log_changed = poll(board, "/ACME/"), poll(board, run.run.get_absolute_url())
    append_log(run.run, "stdout", "Working.")
    assert (overview_changed(), log_changed()) == (False, True)
    run.end()
    assert overview_changed()


def test_history_that_commits_late_is_noticed(world, board):
    def add(**columns):
        return Activity.objects.create(company=world.company, entity_id=world.company.id, action="a.b", **columns)

    gap = add().id + 1
    add(id=gap + 1)
    has_changed = poll(board, "/ACME/")
    add(id=gap)
    assert has_changed()


def test_a_version_opens_no_page(world, board, client):
    version = board.get("/ACME/").context["viewer"].version
    world.task()
    for sent in (version, "forged"):
        assert client.get("/ACME/", headers={HEADER: sent, "HX-Request": "true"}).status_code == 401


def test_a_proposed_routine_needs_you_until_you_decide(world, board):
    with world.run(world.backend) as run:
        routine = ok(run.post("{C}/routines", title="Nightly cleanup"))
    page = board.get("/ACME/")
    assert "Backend proposes a routine: Nightly cleanup" in page.text
    assert "proposed the routine" in page.text
    assert page.context["needs_count"] == page.context["viewer"].needs_me_count == 1

    page = board.submit("/ACME/", do="turn_off", target=routine["id"])

    assert page.context["needs_count"] == 0
    assert ok(world.board.get(f"/routines/{routine['id']}"))["status"] == "paused"


def test_the_counts_cover_every_goal_and_no_goal_once(world, board):
    root, dropped = world.goal(), world.goal("Dropped")
    for goal in (root, world.goal("Below", parentId=root["id"]), dropped, {"id": None}):
        ok(world.board.edit(world.task(world.backend), goalId=goal["id"]))
    ok(world.board.patch(f"/goals/{dropped['id']}", status="cancelled"))

    assert dict(board.get("/ACME/").context["counts"])["todo"] == 4
    assert dict(board.get("/ACME/?goal=none").context["counts"])["todo"] == 1
