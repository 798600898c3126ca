"""Buttons for the admin's list of agents."""

from agents.actor import Actor
from agents.admin_base.operations import Operation
from agents.errors import Invalid
from agents.models import Agent
from paperclip.adapters.cooldowns import end_cool_down, rest_of
from paperclip.adapters.diagnosis import diagnose_agent


def require_nothing_missing(actor: Actor, agent: Agent) -> None:
    findings = diagnose_agent(actor=actor, agent_id=agent.id).findings
    if problems := [finding.message for finding in findings if finding.level != "ok"]:
        raise Invalid("test_failed", " ".join(problems))


ADAPTER_OPERATIONS = [
    Operation("test", "Test", "tested, and nothing is missing", require_nothing_missing),
    Operation(
        "end_cool_down",
        "End cool-down",
        "free to try again",
        lambda actor, agent: end_cool_down(actor=actor, agent_id=agent.id),
        applies=lambda agent: rest_of(agent) is not None,
        in_list=False,
    ),
]
