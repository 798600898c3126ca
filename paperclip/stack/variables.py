"""Reads environment variables. A wrong value gives a one-sentence error instead of a traceback."""

import os

from paperclip.stack.errors import StackError


def whole_number(name: str, default: int, least: int = 1) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isdecimal() or len(text) > 5 or int(text) < least:
        raise StackError(f"{name} must be a whole number from {least} to 99999, not {text!r}.")
    return int(text)


def choice(name: str, *options: str) -> str:
    """One of `options`, in any letter case. The first is the default."""
    text = os.environ.get(name) or options[0]
    for option in options:
        if option.lower() == text.lower():
            return option
    raise StackError(f"{name} must be one of {', '.join(options)}, not {text!r}.")


def web_size() -> tuple[int, int]:
    """The number of web processes, and of threads in each. Each thread keeps one database connection."""
    return whole_number("PAPERCLIP_WEB_WORKERS", 2), whole_number("PAPERCLIP_WEB_THREADS", 4)
