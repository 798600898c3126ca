"""How long work tells a command or a page where it is."""

from collections.abc import Callable

# Told the stage, how much of it is done and how much there is. An amount that is not known is 0.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that show no progress."""
