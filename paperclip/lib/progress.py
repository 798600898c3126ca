"""The callback through which long work reports its progress to a command or a page."""

from collections.abc import Callable

# It takes the stage, the amount done and the total amount. An amount that is not known is 0.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """Ignore the report. This is for callers that show no progress."""
