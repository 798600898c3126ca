"""Starts Django for a command, whether or not the server is running."""

from collections.abc import Iterator
from contextlib import contextmanager

from paperclip.stack import environment, startup


@contextmanager
def opened(*, demo: bool) -> Iterator[None]:
    """Start Django on a migrated database. Handlers that use the models can be loaded inside this block."""
    with environment.instance(demo=demo), startup.migrated():
        yield
