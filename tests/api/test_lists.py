import pytest

from tests.world import ok, refused


def titles(world, query):
    return [task["title"] for task in ok(world.board.get(f"{{C}}/issues?{query}"))]


def test_every_filter(world):
    goal = world.goal()
    sub_goal = world.goal("Part", parentId=goal["id"])
    project = ok(world.board.post("{C}/projects", name="Site"))
    a = world.task(world.cto, title="a", priority="high", goalId=goal["id"], billingCode="q3")
    b = ok(world.board.delegate(a, world.backend, title="b", goalId=sub_goal["id"], projectId=project["id"]))
    ok(world.board.delegate(b, title="c", priority="low"))
    world.task(title="d", priority="critical", assigneeUserId=str(world.user.id))
    since = ok(world.board.move(b, "blocked", "@designer"))["blockedAt"]
    for query, expected in {
        "": "dabc",
        "status=backlog,blocked": "bc",
        "status=backlog&status=blocked": "bc",
        "priority=high,low": "ac",
        f"goalId={goal['id']}": "abc",
        f"goalId={sub_goal['id']}": "bc",
        "goalId=null": "d",
        f"assigneeAgentId={world.cto.id}": "a",
        "assigneeAgentId=null": "dc",
        f"assigneeUserId={world.user.id}": "d",
        f"participantAgentId={world.designer.id}": "b",
        f"projectId={project['id']}": "bc",
        f"parentId={a['id']}": "b",
        f"descendantOf={a['id']}": "bc",
        "billingCode=q3&priority=high": "a",
        "waitingOn=user,tasks": "db",
        f"waitingOnAgentId={world.cto.id}": "a",
        f"updatedSince={since}": "b",
        "sortField=updated&limit=1": "b",
    }.items():
        assert "".join(titles(world, query)) == expected, query


@pytest.mark.parametrize(
    "query", ["status=open", "priority=1", "goalId=7", "limit=0", "limit=1001", "offset=-1", "colour=red", "q=%00"]
)
def test_an_unknown_value_or_filter_is_400(world, query):
    assert refused(world.board.get(f"{{C}}/issues?{query}"))[0] == 400


def test_search_ignores_case_and_accents_and_covers_comments(world):
    world.task(title="Lỗi đăng nhập")
    world.task(title="Ошибка входа", description="修复登录页面")
    commented = world.task(title="Invoices")
    ok(world.board.say(commented, "The Straße field's o'clock & co: 100% broken"))
    for query, expected in {
        "loi dang nhap": ["Lỗi đăng nhập"],
        "ĐĂNG": ["Lỗi đăng nhập"],
        "ОШИБ": ["Ошибка входа"],
        "登录": ["Ошибка входа"],
        "strasse o'clock %26 !": ["Invoices"],
        "acme-3": ["Invoices"],
        "loi invoices": [],
        "%25": [],
    }.items():
        assert titles(world, f"q={query}") == expected, query
    ok(world.board.edit(commented, title="Receipts"))
    assert (titles(world, "q=receipt"), titles(world, "q=invoices")) == (["Receipts"], [])


def test_the_link_header_walks_the_whole_list(world):
    made = {world.task(description="x" * 2000)["id"] for _ in range(5)}
    path, seen = f"/api/companies/{world.company.id}/issues?limit=2", []
    while path:
        reply = world.board.client.get(path)
        seen += reply.json()
        link = reply.get("Link", "").split(", ")[0]
        path = link[1 : link.index(">")] if 'rel="next"' in link else None
    assert sorted(task["id"] for task in seen) == sorted(made)
    assert {(len(task["description"]), task["descriptionTruncated"]) for task in seen} == {(1200, True)}


def test_comment_cursors_follow_the_order_and_leave_the_anchor_out(world):
    task = world.task()
    _, middle, _ = (ok(world.board.say(task, body)) for body in "abc")
    for query, expected in {
        "": "cba",
        f"after={middle['id']}": "a",
        f"order=asc&afterCommentId={middle['id']}": "c",
    }.items():
        assert "".join(c["body"] for c in ok(world.board.get(f"/issues/{task['id']}/comments?{query}"))) == expected
