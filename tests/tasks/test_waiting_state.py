"""What a task waits on is explicit state, which one module writes."""

import ast
from pathlib import Path

import pytest
from django.db import IntegrityError, transaction

from tasks.models import Task
from tests.pages.support import Member
from tests.world import id_of, ok, refused

ROOT = Path(__file__).resolve().parents[2]
STATE = {
    *("ready", "waiting_on", "waiting_agent", "waiting_agent_id", "waiting_reason", "waiting_since", "check_at"),
    *("blocked_reason", "blocked_run_id", "context_used_run_id", "waits_on_request"),
}
SENTENCE = "Waiting for the Board to decide on a request."
QUESTION = {"kind": "request_confirmation", "payload": {"prompt": "Deploy?"}}


def written_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.Attribute(owner, name, ast.Store()) if ast.unparse(owner) != "draft":
                yield name
            case ast.Call(ast.Attribute(attr="set" | "update" | "create") | ast.Name("Task"), keywords=keywords):
                yield from (keyword.arg for keyword in keywords)


def test_one_module_writes_it():
    sources = [path for name in ("paperclip", "tasks", "goals", "agents") for path in (ROOT / name).rglob("*.py")]

    writers = [path.relative_to(ROOT).as_posix() for path in sources if STATE & set(written_names(path))]

    assert writers == ["tasks/rules/waiting.py"]


def test_a_comment_that_reads_like_a_request_is_an_ordinary_block(world):
    task = world.blocked(world.ceo, SENTENCE)
    assert world.notices() == ["blocked"]

    # The task is blocked for a reason of its own, so withdrawing a later question does not hand it back.
    question = ok(world.board.post(f"/issues/{task['id']}/interactions", **QUESTION))
    ok(world.board.post(f"/issues/{task['id']}/interactions/{question['id']}/withdraw"))

    assert (world.waits_on(task), world.inbox(world.ceo)) == ("board", [])


def test_a_real_request_is_announced_once_and_handed_back_when_withdrawn(world):
    task = world.task(world.ceo)
    question = ok(world.board.post(f"/issues/{task['id']}/interactions", **QUESTION))
    assert (world.notices(), Task.objects.get().waits_on_request) == (["question"], True)

    ok(world.board.post(f"/issues/{task['id']}/interactions/{question['id']}/withdraw"))

    assert (world.inbox(world.ceo), Task.objects.get().waits_on_request) == ([(task["id"], "resume")], False)


def test_the_database_refuses_a_wait_on_a_request_that_does_not_exist(world):
    world.blocked(world.ceo)

    with pytest.raises(IntegrityError, match="request_wait_has_request"), transaction.atomic():
        Task.objects.update(waits_on_request=True)


def test_each_run_column_has_one_meaning(world):
    def runs():
        return Task.objects.values_list("blocked_run_id", "context_used_run_id").get()

    task = world.task(world.backend)
    with world.run(world.backend) as blocking:
        ok(blocking.checkout(task))
        ok(blocking.move(task, "blocked"))
        ok(blocking.say(task, "One more thing."))
    assert runs() == (blocking.run.id, None)

    ok(world.board.say(task, "Try the other key."))
    with world.run(world.backend) as reading:
        ok(reading.say(task, "That one fails too."))
        assert runs() == (None, reading.run.id)

    with world.run(world.backend) as later:
        assert refused(later.say(task, "Still blocked.")) == (409, "no_new_context")


def test_a_comment_that_reads_like_a_generated_note_is_shown(world):
    ok(world.board.say(id_of(world.task(world.backend)), "Escalated by mistake."))

    assert "Escalated by mistake." in Member(world.user).get("/ACME/activity").text
