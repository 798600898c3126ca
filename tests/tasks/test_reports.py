"""Goal progress, warnings and the company's figures."""

from tests.world import ok


def codes(reply):
    return [warning["code"] for warning in ok(reply)["warnings"]]


def test_progress_rolls_up_and_leaves_out_cancelled_tasks(world):
    top = world.goal("Grow")
    part = world.goal("Launch", parentId=top["id"])
    world.task(world.backend, goalId=top["id"])
    world.finish(world.backend, world.task(world.backend, goalId=part["id"]))
    ok(world.board.move(world.task(goalId=part["id"]), "cancelled"))
    stuck = ok(world.board.move(world.task(world.backend, goalId=part["id"]), "blocked", "No access."))
    listed = ok(world.board.get("{C}/goals/progress"))
    assert [(g["title"], g["done"], g["total"], g["percent"]) for g in listed] == [
        ("Grow", 1, 3, 33),
        ("Launch", 1, 2, 50),
    ]
    report = ok(world.board.get(f"/goals/{top['id']}/progress"))
    assert (report["counts"]["cancelled"], report["subGoals"]) == (1, listed[1:])
    assert [(b["id"], b["blockedReason"]) for b in report["blockers"]] == [(stuck["id"], "No access.")]


def test_a_goal_comes_from_the_project_or_the_only_company_goal(world):
    main = world.goal(level="company", status="active")
    assert world.task()["goalId"] == main["id"]
    other = world.goal("Other", level="company", status="active")
    assert world.task()["goalId"] is None
    project = ok(world.board.post("{C}/projects", name="Web site", goalIds=[other["id"]]))
    assert world.task(projectId=project["id"])["goalId"] == other["id"]
    assert ok(world.board.get("/projects/web-site"))["goals"][0]["title"] == "Other"


def test_warnings_on_save_and_company_wide_agree(world, clock):
    assert codes(world.board.create(world.backend)) == []
    template = "## Context\n\n## Expected result\n\n## How to check that it is done and that nothing else broke\n"
    vague = ok(world.board.create(world.backend, description=template))
    unassigned, bypassed, stuck = world.task(), world.task(world.backend), world.blocked(world.frontend)
    world.run(world.backend).move(bypassed, "in_progress")
    clock.advance(4 * 1800 + 1)
    expected = {
        "vague_brief": vague,
        "no_assignee": unassigned,
        "blocked_too_long": stuck,
        "checkout_bypassed": bypassed,
    }
    for code, task in expected.items():
        assert codes(world.board.edit(task, title="Renamed")) == [code]
    listed = {w["code"]: [task["id"] for task in w["issues"]] for w in ok(world.board.get("{C}/warnings"))}
    assert listed == {code: [task["id"]] for code, task in expected.items()}


def test_nearly_everything_at_one_priority(world):
    warned = [codes(world.board.create(world.backend, priority="critical")) for _ in range(10)]
    assert warned == [[]] * 9 + [["flat_priorities"]]
    assert codes(world.board.create(world.backend, priority="low")) == []
    assert [w["code"] for w in ok(world.board.get("{C}/warnings"))] == ["flat_priorities"]


def test_dashboard_figures(world):
    world.finish(world.backend, world.task(world.backend))
    world.blocked(world.ceo)
    ok(world.run(world.frontend).checkout(world.task(world.frontend)))
    ok(world.board.post(f"/agents/{world.designer.id}/pause"))
    figures = ok(world.board.get("{C}/dashboard"))
    assert figures["tasks"] == {"open": 2, "inProgress": 1, "blocked": 1, "done": 1}
    assert figures["agents"] == {"active": 4, "running": 1, "paused": 1, "error": 0}
    assert figures["waitingOnBoard"] == 1
    assert len(figures["runActivity"]) == 14
    assert [sum(day[kind] for day in figures["runActivity"]) for kind in ("succeeded", "other")] == [2, 1]
