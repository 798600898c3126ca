"""Fields that clients of the Node Paperclip read or send, and that nothing of ours depends on."""

from tests.world import ok, refused


def test_an_inbox_item_names_its_open_blockers(world):
    finished, blocker = world.task(world.frontend), world.task(world.frontend)
    waiting = world.task(world.backend, blockedByIssueIds=[finished["id"], blocker["id"]])
    world.finish(world.frontend, finished)
    ok(world.board.say(waiting, "@backend, read this meanwhile."))
    [item] = ok(world.run(world.backend).get("/agents/me/inbox-lite"))
    assert (item["dependencyReady"], item["unresolvedBlockerCount"]) == (False, 1)
    assert item["unresolvedBlockerIssueIds"] == [blocker["id"]]


def test_resume_reopens(world):
    task = world.task(world.backend)
    world.finish(world.backend, task)
    ok(world.board.edit(task, comment="One more thing.", resume=True))
    assert world.status(task) == "todo"


def test_the_board_asks_in_the_name_of_one_of_its_agents(world, other_world):
    request = {"type": "budget_override_required", "payload": {"amount": 500, "scopeId": str(world.backend.id)}}
    made = ok(world.board.post("{C}/approvals", **request, requestedByAgentId=str(world.backend.id)))
    assert (made["requestedByAgentId"], made["requestedByUserId"]) == (str(world.backend.id), str(world.user.id))
    foreign = world.board.post("{C}/approvals", **request, requestedByAgentId=str(other_world.backend.id))
    assert refused(foreign) == (422, "unknown_reference")
    ok(world.board.post("{C}/approvals", type="request_board_approval", payload={"title": "Buy the domain"}))
    summary = ok(world.board.get("{C}/dashboard"))
    assert (summary["pendingApprovals"], summary["budgets"]["pendingApprovals"]) == (2, 1)


def test_a_cost_says_where_it_was_booked(world):
    task = world.task(world.backend, goalId=world.goal()["id"], billingCode="web")
    usage = {"provider": "anthropic", "biller": "bedrock", "model": "m", "costCents": 5}
    cost = ok(world.board.post("{C}/cost-events", agentId=str(world.backend.id), issueId=task["id"], **usage))
    assert (cost["goalId"], cost["billingCode"], cost["biller"]) == (task["goalId"], "web", "bedrock")


def test_a_routine_comes_with_its_assignee_and_project(world):
    project = ok(world.board.post("{C}/projects", name="Site"))
    made = ok(
        world.board.post("{C}/routines", title="Tidy", assigneeAgentId=str(world.cto.id), projectId=project["id"])
    )
    routine = ok(world.board.get(f"/routines/{made['id']}"))
    assert (routine["assignee"]["name"], routine["project"]["name"]) == ("CTO", "Site")
