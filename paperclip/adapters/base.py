from typing import ClassVar

from agents.rest.serializers import Wire
from paperclip.heartbeats.outcome import Outcome
from paperclip.heartbeats.watch import Watch


class Adapter:
    """How one kind of agent is run."""

    label: ClassVar[str]
    Config: ClassVar[type[Wire]] = Wire  # validates `adapterConfig`
    streams_usage: ClassVar[bool] = False  # whether a budget can stop it in mid-run

    def run(self, watch: Watch) -> Outcome:
        """Return once nothing that it started is alive. While waiting, call `watch.check` and obey it."""
        raise NotImplementedError


class ExternalAdapter(Adapter):
    label = "External (brings its own schedule)"
