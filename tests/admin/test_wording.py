"""Refusals and the history are in a person's words."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from paperclip.company.services.agents import update_agent
from paperclip.lib.errors import Refusal
from paperclip.secrets.masking import REDACTED
from tests.admin.support import AGENTS
from tests.world import ok


def test_no_constraint_is_named(world, board):
    goal, task = world.goal(), world.task()
    ok(world.board.post("{C}/labels", name="Bug", color="#112233"))
    pages = [
        board.open(AGENTS, world.cto).follow("Edit").save(reports_to_id=world.cto.id),
        board.open("/admin/goals/goal/", goal).follow("Edit").save(parent_id=goal["id"]),
        board.open(f"/admin/tasks/task/{task['id']}/change/").save(parent=task["id"]),
        board.open("/admin/tasks/label/add/").save(name="bug", color="#112233"),
    ]
    assert [('role="alert"' in page.html, "Constraint" in page) for page in pages] == [(True, False)] * 4


@pytest.mark.parametrize(
    ("config", "start"),
    [
        ({"env": {"TOKEN": REDACTED}}, "TOKEN has no stored value"),
        ({"env": {"A=B": "c"}}, "Environment: “A=B”"),
        ({"timeoutSec": -1}, "Timeout in seconds: "),
        ({"args": [{}]}, "Arguments: "),
    ],
)
def test_a_setting_is_named_by_its_label(world, config, start):
    with pytest.raises(Refusal) as raised:
        update_agent(actor=world.actor, agent_id=world.cto.id, adapter_config=config)
    assert (raised.value.code, raised.value.message.startswith(start)) == ("validation_error", True)
    assert world.board.patch("/agents/cto", adapterConfig=config).json()["error"].startswith("adapterConfig.")


def test_the_history_names_both_sides_in_a_fixed_number_of_queries(world, board):
    def queries_after_reassigning(times):
        for _ in range(times):
            ok(world.board.assign(world.task(world.backend), world.cmo))
        with CaptureQueriesContext(connection) as captured:
            assert "changed assignee from Backend to CMO" in board.open("/admin/agents/activity/")
        return len(captured)

    assert queries_after_reassigning(1) == queries_after_reassigning(5)
