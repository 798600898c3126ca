import pytest

from tests.world import ok, refused

OPTIONS = [{"id": "a", "label": "Postgres"}, {"id": "b", "label": "SQLite"}]


def asked(world, kind, **payload):
    task = world.task(world.backend)
    with world.run(world.backend) as run:
        ok(run.checkout(task))
        question = ok(run.post(f"/issues/{task['id']}/interactions", kind=kind, payload={"version": 1, **payload}), 201)
        ok(run.move(task, "blocked", "I asked the Board."))
    assert (world.waits_on(task), world.inbox(world.backend), world.notices()[-1]) == ("board", [], "question")
    return task, f"/issues/{task['id']}/interactions/{question['id']}"


@pytest.mark.parametrize(("verb", "status"), [("accept", "accepted"), ("reject", "rejected")])
def test_a_confirmation(world, verb, status):
    task, path = asked(world, "request_confirmation", prompt="Deploy now?")
    assert refused(world.run(world.ceo).post(f"{path}/{verb}")) == (403, "board_only")
    assert ok(world.board.post(f"{path}/{verb}"))["result"]["outcome"] == status
    assert refused(world.board.post(f"{path}/accept")) == (409, "interaction_already_resolved")
    run = world.heartbeat(world.backend)
    assert (run.run.context["interactionStatus"], run.inbox()) == (status, [(task["id"], "resume")])


def test_questions(world):
    one = {"id": "db", "prompt": "Which database?", "selectionMode": "single", "required": True, "options": OPTIONS}
    task, path = asked(world, "ask_user_questions", questions=[one])
    for answers, code in [
        ([], "answers_required"),
        ([{"questionId": "db", "optionIds": ["a", "b"]}], "wrong_number"),
        ([{"questionId": "db", "optionIds": ["z"]}], "unknown_option"),
    ]:
        assert refused(world.board.post(f"{path}/respond", answers=answers)) == (422, code)
    answered = ok(world.board.post(f"{path}/respond", answers=[{"questionId": "db", "optionIds": ["a"]}]))
    assert answered["result"]["answers"] == [{"questionId": "db", "optionIds": ["a"], "otherText": None}]
    assert "`Postgres`" in world.comments(task)[-1]["body"]


def test_checkboxes(world):
    _, path = asked(world, "request_checkbox_confirmation", prompt="Support which?", options=OPTIONS, minSelected=1)
    assert refused(world.board.post(f"{path}/accept")) == (422, "wrong_number")
    assert ok(world.board.post(f"{path}/accept", selectedOptionIds=["b"]))["result"]["selectedOptionIds"] == ["b"]


@pytest.mark.parametrize("order", [1, -1], ids=["parent first", "child first"])
def test_suggested_tasks_become_subtasks(world, order):
    drafts = [
        {"clientKey": "api", "title": "Build the API", "assigneeAgentId": str(world.frontend.id), "priority": "high"},
        {"clientKey": "docs", "title": "Document it", "parentClientKey": "api"},
        {"clientKey": "extra", "title": "Gold plating"},
    ]
    task, path = asked(world, "suggest_tasks", tasks=drafts[::order])
    api, docs = ok(world.board.post(f"{path}/accept", selectedClientKeys=["api", "docs"]))["result"]["createdTasks"]
    assert [world.read(made["issueId"])["parentId"] for made in (api, docs)] == [task["id"], api["issueId"]]
    assert world.inbox(world.frontend) == [(api["issueId"], "start")]
    assert world.inbox(world.backend) == [(task["id"], "resume")]


def test_withdrawing_and_lapsing(world):
    task, path = asked(world, "request_confirmation", prompt="Deploy now?")
    assert refused(world.run(world.cto).post(f"{path}/withdraw")) == (403, "not_yours")
    with world.run(world.backend) as run:
        assert ok(run.post(f"{path}/withdraw"))["status"] == "cancelled"
    assert world.finish(world.backend, task)["status"] == "done"
    task, _ = asked(world, "request_confirmation", prompt="And this?")
    ok(world.board.move(task, "cancelled"))
    assert [question["status"] for question in ok(world.board.get(f"/issues/{task['id']}/interactions"))] == ["expired"]


@pytest.mark.parametrize(
    ("kind", "payload", "cause"),
    [
        ("request_confirmation", {}, "payload.prompt"),
        ("request_checkbox_confirmation", {"prompt": "?", "options": OPTIONS * 2}, "its own id"),
        ("request_checkbox_confirmation", {"prompt": "?", "options": OPTIONS, "minSelected": 3}, "cannot be met"),
        ("suggest_tasks", {"tasks": [{"clientKey": "a"}]}, "title"),
    ],
)
def test_a_bad_payload_names_its_cause(world, kind, payload, cause):
    reply = world.board.post(f"/issues/{world.task()['id']}/interactions", kind=kind, payload=payload)
    assert (reply.status_code, cause in reply.json()["error"]) == (400, True), reply.content
