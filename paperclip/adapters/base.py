"""The base class of all adapters, and the adapter for agents that Paperclip does not launch."""

from collections.abc import Iterator
from typing import ClassVar

from agents.models import Agent
from agents.outcome import Outcome
from paperclip.adapters.run_context import RunContext
from paperclip.lib.findings import Finding
from paperclip.lib.rest.serializers import ApiSerializer


class Adapter:
    """How one kind of agent is run."""

    label: ClassVar[str]
    Config: ClassVar[type[ApiSerializer]] = ApiSerializer  # validates `adapterConfig`
    # The agent form shows these keys and collapses the others. If this is empty, the form shows all keys.
    main_settings: ClassVar[tuple[str, ...]] = ()
    streams_usage: ClassVar[bool] = False  # whether usage is reported during a run, so that a budget can stop the run

    def run(self, context: RunContext) -> Outcome:
        """Run the agent, and return only when everything that the run started has ended.

        While waiting, call `context.check`, and stop the agent if that returns an outcome.
        """
        raise NotImplementedError

    def examine(self, agent: Agent) -> Iterator[Finding]:
        """Check each thing that a run needs, without spending tokens."""
        yield Finding("not_tested", "warning", "This adapter has no test. Wake the agent to try it.")

    def needs_sandbox(self, agent: Agent) -> bool:
        """Whether the agent's runs start a command, and so must wait on a machine that has no sandbox."""
        return False

    def account_of(self, agent: Agent) -> str:
        """Return an id that is equal for all agents that share a provider's limits, or "" if there is no provider."""
        return ""


class ExternalAdapter(Adapter):
    label = "External (brings its own schedule)"

    def examine(self, agent: Agent) -> Iterator[Finding]:
        if agent.keys.filter(revoked_at=None).exists():
            yield Finding("key", "ok", "It has a key, with which it opens its own runs.")
        else:
            yield Finding("no_key", "warning", "It has no key, so it cannot call in. Make one on its page.")
