from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

from agents.models import Agent
from agents.outcome import Outcome
from paperclip.adapters.run_context import RunContext
from paperclip.lib.rest.serializers import ApiSerializer


@dataclass(frozen=True)
class Finding:
    """One line of “Test this agent”. An error means that its runs would fail."""

    code: str
    level: Literal["ok", "warning", "error"]
    message: str


class Adapter:
    """How one kind of agent is run."""

    label: ClassVar[str]
    Config: ClassVar[type[ApiSerializer]] = ApiSerializer  # validates `adapterConfig`
    main_settings: ClassVar[tuple[str, ...]] = ()  # the agent form folds the other keys away; empty folds none
    streams_usage: ClassVar[bool] = False  # whether a budget can stop it in mid-run

    def run(self, context: RunContext) -> Outcome:
        """Return once nothing that it started is alive. While waiting, call `context.check` and obey it."""
        raise NotImplementedError

    def examine(self, agent: Agent) -> Iterator[Finding]:
        """What a run needs, and whether it is there. Spends no tokens."""
        yield Finding("not_tested", "warning", "This adapter has no test. Wake the agent to try it.")

    def account_of(self, agent: Agent) -> str:
        """The same for all agents that share a provider's limits. Empty where there is no provider."""
        return ""


class ExternalAdapter(Adapter):
    label = "External (brings its own schedule)"

    def examine(self, agent: Agent) -> Iterator[Finding]:
        if agent.keys.filter(revoked_at=None).exists():
            yield Finding("key", "ok", "It has a key, with which it opens its own runs.")
        else:
            yield Finding("no_key", "warning", "It has no key, so it cannot call in. Make one on its page.")
