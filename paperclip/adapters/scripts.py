"""Finds the script that a command would run, so that testing an agent can look for it."""

import itertools
import re
from pathlib import Path

# Any other program may run its arguments elsewhere, as `docker` and `ssh` do, or may create the files that they name.
INTERPRETER = re.compile(r"(python|pypy|ruby|perl|php)[0-9.]*|(ba|da|z)?sh")
LAUNCHER = re.compile(r"node|deno|bun|tsx|ts-node|npx|uv|poetry|pipenv|env")
SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".php")
# After one of these options comes code or a module, or a path that starts from another directory.
NO_SCRIPT_FOLLOWS = re.compile(r"-[a-zA-Z]*[cm]|-C|--(eval|module|directory|cwd|chdir)(=.*)?")


def script_of(command: str, args: list[str]) -> str | None:
    program = Path(command).name
    if INTERPRETER.fullmatch(program):
        if args and not args[0].startswith("-"):
            return args[0]
    elif not LAUNCHER.fullmatch(program):
        return None
    words = itertools.takewhile(lambda word: not NO_SCRIPT_FOLLOWS.fullmatch(word), args)
    return next(filter(looks_like_script, words), None)


def looks_like_script(word: str) -> bool:
    """An option, a variable and an address are not files."""
    return word.endswith(SCRIPT_SUFFIXES) and not word.startswith("-") and not {"=", ":"} & set(word)
