import pytest

from tests.costs.support import report
from tests.world import ok, refused


def ask(run, *tasks, type="request_board_approval", **payload):
    body = {"type": type, "payload": payload or {"title": "Buy a domain @cmo"}, "issueIds": [t["id"] for t in tasks]}
    return run.post("{C}/approvals", **body)


def waiting(world):
    task = world.task(world.backend)
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        approval = ok(ask(run, task), 201)
        for status in ("done", "in_review"):
            assert refused(run.move(task, status)) == (422, "awaiting_decision")
        ok(run.say(task, "Asked the Board."))
    return task, approval


@pytest.mark.parametrize(
    ("verb", "status"), [("approve", "approved"), ("reject", "rejected"), ("request-revision", "revision_requested")]
)
def test_a_task_waits_on_the_board_for_free_and_any_decision_wakes_its_agent(world, clock, verb, status):
    task, approval = waiting(world)
    clock.pass_deadline()
    assert (world.status(task), world.waits_on(task), world.notices()) == ("blocked", "board", ["approval"])
    assert [world.heartbeat(agent) for agent in (world.backend, world.cto)] == [None, None]
    assert ok(world.board.post(f"/approvals/{approval['id']}/{verb}", decisionNote="Under $20."))["status"] == status
    run = world.heartbeat(world.backend)
    assert (run.run.context["wakeReason"], run.run.context["approvalId"]) == (f"approval_{status}", approval["id"])
    assert run.inbox() == [(task["id"], "resume")]
    assert world.comments(task)[-1]["body"].endswith("`Buy a domain @cmo`\n\nUnder $20.")
    assert world.wakes(world.cmo) == []
    ok(run.checkout(task))
    ok(run.move(task, "done"))


def test_a_requester_with_no_task_is_woken_too(world):
    with world.run(world.backend) as run:
        approval = ok(ask(run))
    ok(world.board.post(f"/approvals/{approval['id']}/reject", decisionNote="No."))
    assert world.heartbeat(world.backend).run.context["decision"].endswith("No.")


def test_a_decision_can_be_repeated_but_not_reversed_and_only_the_board_makes_it(world):
    task, approval = waiting(world)
    path = f"/approvals/{approval['id']}"
    assert refused(world.run(world.ceo).post(f"{path}/approve")) == (403, "board_only")
    assert ok(world.board.post(f"{path}/approve")) == ok(world.board.post(f"{path}/approve"))
    assert refused(world.board.post(f"{path}/reject")) == (422, "already_decided")
    assert len(world.comments(task)) == 2


def test_revision_and_resubmission(world):
    task, approval = waiting(world)
    path = f"/approvals/{approval['id']}"
    assert refused(world.board.post(f"{path}/request-revision")) == (422, "note_required")
    ok(world.board.post(f"{path}/request-revision", decisionNote="Which one?"))
    assert refused(world.run(world.cto).post(f"{path}/resubmit")) == (403, "not_yours")
    with world.heartbeat(world.backend) as run:
        ok(run.post(f"{path}/comments", body="acme.example"), 201)
        assert ok(run.post(f"{path}/resubmit", payload={"title": "Buy acme.example"}))["status"] == "pending"
    assert (world.waits_on(task), world.inbox(world.backend)) == ("board", [])
    assert [comment["body"] for comment in ok(world.board.get(f"{path}/comments"))] == ["acme.example"]
    ok(world.board.post(f"{path}/approve"))
    assert world.finish(world.backend, task)["status"] == "done"


def test_linking_and_unlinking_is_no_way_round_dedup(world):
    task, run = world.blocked(world.backend), world.run(world.backend)
    approval = ok(ask(run))
    for _ in range(6):
        ok(run.post(f"/issues/{task['id']}/approvals", approvalId=approval["id"]), 201)
        assert [linked["id"] for linked in ok(run.get(f"/approvals/{approval['id']}/issues"))] == [task["id"]]
        ok(run.delete(f"/issues/{task['id']}/approvals/{approval['id']}"))
    assert (world.waits_on(task), world.inbox(world.backend)) == (world.ceo, [])


def test_who_sees_and_links_what(world, other_world):
    _, approval = waiting(world)
    peer = world.run(world.frontend)
    assert [len(ok(caller.get("{C}/approvals?status=pending"))) for caller in (peer, world.run(world.cto))] == [0, 1]
    assert refused(peer.get(f"/approvals/{approval['id']}")) == (403, "not_visible")
    assert refused(ask(peer, world.task(world.designer))) == (403, "not_visible")
    assert refused(ask(peer, other_world.task())) == (422, "unknown_reference")
    assert other_world.board.post(f"/approvals/{approval['id']}/approve").status_code == 404
    assert refused(ask(peer, type="hire_agent", agentId=str(world.cto.id))) == (422, "use_agent_hires")


@pytest.mark.parametrize(
    ("route", "agent_status", "status"),
    [
        ("/approvals/{}/approve", "idle", "approved"),
        ("/approvals/{}/reject", "terminated", "rejected"),
        ("/agents/tester/approve", "idle", "approved"),
        ("/agents/tester/terminate", "terminated", "rejected"),
    ],
)
def test_a_hire_and_its_approval_are_decided_together(world, route, agent_status, status):
    task = world.task(world.cto)
    with world.run(world.cto) as run:
        approval = ok(run.post("{C}/agent-hires", name="Tester", sourceIssueId=task["id"]))["approval"]
    assert world.waits_on(task) == "board"
    ok(world.board.post(route.format(approval["id"])))
    assert ok(world.board.get("/agents/tester"))["status"] == agent_status
    assert ok(world.board.get(f"/approvals/{approval['id']}"))["status"] == status
    assert world.inbox(world.cto) == [(task["id"], "resume")]


def test_a_spending_request_says_what_approving_does_and_does_it(world):
    run = world.run(world.backend)
    assert refused(ask(run, type="budget_override_required", amount="lots")) == (422, "bad_amount")
    approval = ok(ask(run, type="budget_override_required", title="A tiny favour", amount=5000))
    assert approval["title"] == "Set the monthly budget of Backend to $50.00"
    ok(world.board.post(f"/approvals/{approval['id']}/approve"))
    assert ok(run.get("/agents/me"))["budgetMonthlyCents"] == 5000


def test_a_spent_budget_opens_one_offer_which_lapses_if_it_is_raised_another_way(world):
    ok(world.board.patch("/agents/backend/budgets", budgetMonthlyCents=100))
    for _ in range(2):
        ok(report(world.board, 100, agentId=str(world.backend.id)))
    [offer] = ok(world.board.get("{C}/approvals?status=pending"))
    ok(world.board.patch("/agents/backend/budgets", budgetMonthlyCents=300))
    assert ok(world.board.get(f"/approvals/{offer['id']}"))["status"] == "cancelled"
    ok(report(world.board, 100, agentId=str(world.backend.id)))
    [offer] = ok(world.board.get("{C}/approvals?status=pending"))
    ok(world.board.post(f"/approvals/{offer['id']}/approve"))
    agent = ok(world.board.get("/agents/backend"))
    assert (agent["status"], agent["budgetMonthlyCents"]) == ("idle", 600)
