"""“Test this agent”: what its runs need, and what of that is missing. Nothing here spends a token."""

import dataclasses
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from agents.actor import Actor
from agents.errors import Refusal
from agents.models import Agent
from paperclip.adapters.base import Finding
from paperclip.adapters.cooldowns import rest_of
from paperclip.adapters.registry import adapter_for
from paperclip.secrets.keyring import Keyring


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]

    @property
    def status(self) -> str:
        levels = {finding.level for finding in self.findings}
        return "fail" if "error" in levels else "warn" if "warning" in levels else "pass"


def diagnose_agent(*, actor: Actor, agent_id: uuid.UUID) -> Diagnosis:
    """It runs programs and calls the provider, so it can take seconds. Call it outside any transaction."""
    agent = actor.get(Agent, agent_id)
    actor.require_board("test an agent")
    mask = Keyring(agent).mask("")
    return Diagnosis([dataclasses.replace(found, message=mask.apply(found.message)) for found in examine(agent)])


def examine(agent: Agent) -> Iterator[Finding]:
    try:
        yield from adapter_for(agent.adapter_type).examine(agent)
    except Refusal as refusal:
        yield Finding(refusal.code, "error", refusal.message)
    if not agent.can_run:
        state = agent.get_status_display().lower()
        yield Finding("not_runnable", "warning", f"It will not be woken while its status is “{state}”.")
    if rest := rest_of(agent):
        yield Finding("cooling_down", "warning", f"It rests until {rest.until:%Y-%m-%d %H:%M} UTC. {rest.reason}")
