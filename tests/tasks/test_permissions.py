import pytest

from tests.world import ok, refused


def readable(world, agent, tasks):
    """Names of the tasks that it can read; the list and the single read must agree."""
    with world.run(agent) as run:
        listed = {task["id"] for task in ok(run.get("{C}/issues"))}
        history = {entry["entityId"] for entry in ok(run.get("{C}/activity?entityType=issue"))}
        for task in tasks.values():
            assert run.read(task).status_code == (200 if task["id"] in listed else 403)
    assert history == listed
    return {name for name, task in tasks.items() if task["id"] in listed}


def test_who_reads_what(world):
    tasks = {"grandparent": world.task(world.cmo), "blocker": world.task(world.designer)}
    tasks["parent"] = ok(world.board.delegate(tasks["grandparent"], world.cmo))
    tasks["own"] = ok(world.board.delegate(tasks["parent"], world.backend, blockedByIssueIds=[tasks["blocker"]["id"]]))
    tasks["child"] = ok(world.board.delegate(tasks["own"], world.designer))
    tasks["sibling"] = ok(world.board.delegate(tasks["parent"], world.designer))
    tasks["offered"] = world.task(offeredToAgentIds=["backend", "designer"])
    tasks["mentioned"] = world.task(world.designer)
    ok(world.board.say(tasks["mentioned"], "@backend"))
    tasks["peer"] = world.task(world.frontend)
    around_own = {"grandparent", "parent", "own", "child", "blocker", "offered"}
    assert readable(world, world.backend, tasks) == around_own | {"mentioned"}
    assert readable(world, world.cto, tasks) == around_own | {"peer"}
    assert readable(world, world.frontend, tasks) == {"peer"}
    assert readable(world, world.ceo, tasks) == set(tasks)


@pytest.mark.parametrize(
    ("who", "holder", "to", "allowed"),
    [
        ("ceo", "backend", "designer", True),
        ("cto", "backend", "frontend", True),
        ("cto", "backend", "cto", True),
        ("cto", "cto", "backend", True),
        ("cto", "backend", "designer", False),
        ("cto", "designer", "backend", False),
        ("backend", "backend", "cto", True),
        ("backend", "backend", "frontend", False),
        ("backend", "backend", "ceo", False),
        ("backend", "frontend", "backend", False),
    ],
)
def test_who_reassigns_what(world, who, holder, to, allowed):
    task = world.task(getattr(world, holder))
    ok(world.board.say(task, f"@{who}"))
    reply = world.run(getattr(world, who)).assign(task, getattr(world, to))
    assert refused(reply) == ((200, None) if allowed else (403, "cannot_assign"))


def test_new_work_goes_to_oneself_and_ones_reports_and_subtasks_to_anyone(world):
    backend, cto = world.run(world.backend), world.run(world.cto)
    own = ok(backend.create(world.backend))
    assert refused(backend.create(world.frontend)) == (403, "cannot_assign")
    assert refused(backend.create(offeredToAgentIds=["backend", "frontend"])) == (403, "cannot_assign")
    ok(backend.delegate(own, world.designer))
    ok(cto.create(offeredToAgentIds=["backend", "frontend"]))
    assert refused(cto.create(world.designer)) == (403, "cannot_assign")


def test_handing_a_task_to_the_manager_needs_a_comment(world):
    assert refused(world.run(world.backend).assign(world.task(world.backend), world.cto, "")) == (
        422,
        "comment_required",
    )


def test_an_assignee_cannot_change_the_terms_of_its_task(world):
    blocker = world.task(world.frontend)
    task = world.task(world.cto, goalId=world.goal()["id"], blockedByIssueIds=[blocker["id"]], billingCode="eng")
    run = world.run(world.cto)
    own = ok(run.create(world.cto))
    for change in (
        {"executionPolicy": {"stages": [{"participants": [{"type": "agent", "agentId": str(world.cmo.id)}]}]}},
        {"parentId": own["id"]},
        {"goalId": None},
        {"billingCode": "other"},
        {"blockedByIssueIds": []},
        {"status": "backlog", "comment": "Later."},
    ):
        assert refused(run.edit(task, **change)) == (403, "assignee_restricted"), change
    ok(run.edit(task, title="Clearer", billingCode="eng", blockedByIssueIds=[blocker["id"], own["id"]]))
    ok(run.edit(task, blockedByIssueIds=[blocker["id"]]))


def test_an_agent_links_only_to_what_it_can_read(world):
    hidden, own = world.task(world.designer), world.task(world.backend)
    run = world.run(world.backend)
    assert refused(run.edit(own, blockedByIssueIds=[hidden["id"]])) == (403, "not_visible")
    assert refused(run.delegate(hidden, world.backend)) == (403, "not_visible")
    assert refused(run.say(hidden, "Hello")) == (403, "not_visible")


def test_a_reader_may_comment_but_not_edit(world):
    task = world.task(world.backend)
    ok(world.board.say(task, "@designer"))
    run = world.run(world.designer)
    assert ok(run.say(task, "Seen."))["authorAgentId"] == str(world.designer.id)
    assert refused(run.edit(task, priority="low")) == (403, "not_yours")


def test_links_name_only_what_the_reader_may_read(world):
    parent = world.task(world.cmo)
    own, sibling = (ok(world.board.delegate(parent, agent)) for agent in (world.backend, world.designer))
    ok(world.board.edit(sibling, blockedByIssueIds=[own["id"]]))
    run = world.run(world.backend)
    assert ([child["id"] for child in ok(run.read(parent))["children"]], ok(run.read(own))["blocks"]) == (
        [own["id"]],
        [],
    )
    assert len(world.read(own)["blocks"]) == 1


def test_only_the_ceo_and_the_board_move_a_goal(world):
    goal, other = world.goal(), world.goal("Other")
    run = world.run(world.cto)
    assert ok(run.patch(f"/goals/{goal['id']}", status="active", parentId=None))["status"] == "active"
    assert refused(run.patch(f"/goals/{goal['id']}", parentId=other["id"])) == (403, "board_only")
    ok(world.run(world.ceo).patch(f"/goals/{goal['id']}", parentId=other["id"]))


def test_an_assignee_cannot_take_its_task_out_of_its_project(world):
    task = world.task(world.backend, projectId=ok(world.board.post("{C}/projects", name="Site"))["id"])
    assert refused(world.run(world.backend).edit(task, projectId=None)) == (403, "assignee_restricted")
    ok(world.run(world.cto).edit(task, projectId=None))


def test_an_agent_lists_only_the_runs_that_it_may_look_into(world):
    task = world.task(world.backend)
    ok(world.board.say(task, "@frontend for your information."))
    runs = {agent: world.run(agent) for agent in (world.backend, world.frontend, world.cto, world.ceo)}
    ok(runs[world.backend].checkout(task))

    def listed(reader, path):
        return {run["agentId"] for run in ok(runs[reader].get(path))}

    for path in ("{C}/heartbeat-runs", "{C}/live-runs"):
        assert listed(world.frontend, path) == {str(world.frontend.id)}
        assert [len(listed(manager, path)) for manager in (world.cto, world.ceo)] == [3, 4]
    on_task = f"/issues/{task['id']}/runs"
    assert (listed(world.frontend, on_task), listed(world.cto, on_task)) == (set(), {str(world.backend.id)})
    assert refused(runs[world.frontend].get(f"/heartbeat-runs/{runs[world.backend].run.id}")) == (403, "not_visible")
