import pytest

from tests.world import ok


def test_the_inbox_is_in_the_order_to_take_it(world):
    cto = world.cto
    reply = world.task(world.designer)
    ok(world.board.say(reply, "@cto what do you think?"))
    low, older, newer = (world.task(cto, priority=p) for p in ("low", "critical", "critical"))
    resume = world.blocked(cto)
    ok(world.board.say(resume, "Here it is."))
    review = world.finish(world.backend, world.task(world.backend), "in_review")
    unblock = world.blocked(world.frontend)
    going = world.task(cto, priority="low")
    run = world.run(cto)
    ok(run.checkout(going))
    expected = [(going, "continue"), (unblock, "unblock"), (review, "review"), (resume, "resume")]
    expected += [(older, "start"), (newer, "start"), (low, "start"), (reply, "reply")]
    assert run.inbox() == [(task["id"], action) for task, action in expected]


def test_the_inbox_leaves_out_what_cannot_be_acted_on(world):
    world.blocked(world.backend)
    world.finish(world.backend, world.task(world.backend), "in_review")
    world.finish(world.backend, world.task(world.backend))
    world.task(world.backend, status="backlog")
    world.task(world.backend, blockedByIssueIds=[world.task(world.frontend)["id"]])
    assert world.inbox(world.backend) == []


def test_a_mention_stays_until_one_run_has_been_shown_it(world):
    task = world.task(world.backend)
    ok(world.board.say(task, "@designer can you look?"))
    assert world.wakes(world.designer) == ["issue_comment_mentioned"]
    with world.heartbeat(world.designer) as run:
        assert run.inbox() == [(task["id"], "reply")]
        ok(run.say(task, "Looks fine."))
    assert world.inbox(world.designer) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@Designer, please", ["Designer"]),
        ("(@cto) and @CMO.", ["CMO", "CTO"]),
        ("ask @Data Lead about it", ["Data Lead"]),
        ("ask @data-lead about it", ["Data Lead"]),
        ("ask @Data about it", ["Data"]),
        ("nhờ @Kiểm thử xem", ["Kiểm thử"]),
        ("[@CTO](agent://{designer}) knows", ["Designer"]),
        ("write to cto@designer.example", []),
        ("use `@designer` or\n```\n@cto\n```", []),
        ("@nobody and agent://{designer}", []),
    ],
)
def test_mentions(world, text, expected):
    agents = [world.cto, world.cmo, world.designer, *map(world.hire, ["Data", "Data Lead", "Kiểm thử"])]
    ok(world.board.say(world.task(), text.format(designer=world.designer.id)))
    assert sorted(agent.name for agent in agents if world.inbox(agent)) == expected


def test_an_agent_of_another_company_cannot_be_mentioned(world, other_world):
    ok(world.board.say(world.task(), f"[@CTO](agent://{other_world.cto.id}) @cto"))
    assert other_world.inbox(other_world.cto) == []


def test_context_has_everything_in_one_call(world):
    company_goal = world.goal("Grow", level="company")
    goal = world.goal("Launch", parentId=company_goal["id"])
    parent = world.task(world.cto, goalId=goal["id"])
    task = ok(world.board.delegate(parent, world.backend))
    comments = [ok(world.board.say(task, f"Note {n}")) for n in range(12)]
    earlier = world.run(world.backend).end()
    path = f"/issues/{task['identifier'].lower()}/heartbeat-context?wakeCommentId={comments[0]['id']}"
    context = ok(world.run(world.backend).get(path))
    assert context["issue"]["description"] == task["description"]
    assert [context["goal"]["title"], context["goalAncestors"][0]["title"]] == ["Launch", "Grow"]
    assert [ancestor["id"] for ancestor in context["ancestors"]] == [parent["id"]]
    assert context["comments"] == comments[2:]
    assert (context["commentCursor"]["totalComments"], context["wakeComment"]) == (12, comments[0])
    assert (context["lastRun"]["id"], context["lastRun"]["status"]) == (str(earlier.id), "succeeded")
    assert context["moves"] == ["in_progress", "blocked", "cancelled"]
