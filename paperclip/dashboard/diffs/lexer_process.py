"""Colours code. It reads `[[file name, text], ...]` as JSON, and prints a line of `[[colour, length], ...]` for each.

Some lexers take minutes on a few odd lines, and a thread cannot be stopped. So this runs as a process of its own.
"""

import contextlib
import itertools
import json
import signal
import sys
from functools import cache
from typing import Any

from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token

# These limits are on processor time, so that a busy machine does not lose its colours.
SECONDS_PER_TEXT, SECONDS_IN_ALL = 0.5, 2
WAIT_AT_MOST_SEC = 20
COLOURS = {
    Token.Comment: "c",
    Token.Keyword: "k",
    Token.Operator.Word: "k",
    Token.String: "s",
    Token.Number: "n",
    Token.Keyword.Constant: "n",
    **dict.fromkeys((Token.Name.Builtin, Token.Name.Constant, Token.Name.Attribute, Token.Keyword.Type), "n"),
    **dict.fromkeys((Token.Name.Function, Token.Name.Class, Token.Name.Decorator, Token.Name.Exception), "f"),
    **dict.fromkeys((Token.Name.Tag, Token.Generic.Heading, Token.Generic.Subheading), "t"),
}


@cache
def colour_of(kind: Any) -> str:
    return "" if kind is None else COLOURS.get(kind) or colour_of(kind.parent)


@cache
def lexer_for(name: str) -> Any:
    kind = find_lexer_class_for_filename(name)
    return kind and kind()


def runs_of(name: str, text: str) -> list[tuple[str, int]]:
    if (lexer := lexer_for(name)) is None:
        return []
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_PER_TEXT)
    try:
        tokens = [(colour_of(kind), len(value)) for _, kind, value in lexer.get_tokens_unprocessed(text)]
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return [(colour, sum(size for _, size in run)) for colour, run in itertools.groupby(tokens, lambda one: one[0])]


def give_up(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    signal.signal(signal.SIGVTALRM, give_up)
    # These two end the process, even if the web server has died.
    signal.setitimer(signal.ITIMER_PROF, SECONDS_IN_ALL)
    signal.alarm(WAIT_AT_MOST_SEC)
    for name, text in json.load(sys.stdin.buffer):
        runs = []
        # A text that is too much for its lexer, stays plain.
        with contextlib.suppress(Exception):
            runs = runs_of(name, text)
        print(json.dumps(runs), flush=True)


if __name__ == "__main__":
    main()
