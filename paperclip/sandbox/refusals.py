"""Notices the hosts and paths that a sandbox refused, so that the run's page can name the setting that allows each.

The gateway reports hosts. The kernel reports nothing, so paths are looked for beside error messages in the output.
"""

import contextlib
import os
import re
from typing import TypedDict

from paperclip.sandbox.hidden import is_hidden
from paperclip.sandbox.layout import Layout
from paperclip.sandbox.links import UnsafePath, resolve
from paperclip.sandbox.paths import is_within, parent_of
from paperclip.sandbox.toolchains import holds_home, installed_paths

MAX_REFUSALS = 20
# These bound the cost of a command that prints without end.
MAX_CHARACTERS_READ = 16 * 2**20
MAX_PATHS_TRIED, CHARACTERS_AROUND = 500, 300
DENIED = "[Pp]ermission denied|[Rr]ead-only file system|EACCES|EROFS"
FILE_ERROR = re.compile(
    f"{DENIED}|[Nn]o such file|Directory nonexistent|ENOENT|Cannot find module|cannot open|can't cd"
)
# Most messages do not say what was tried. These words do.
WRITING = re.compile(r"[Rr]ead-only|EROFS|cannot (create|touch|remove|move)|mkdir|for writing")
READING = re.compile(r"\b(cat|ls|head|tail|grep|cd|stat|lstat|scandir)\b|can(not|'t) (open|access|read)|find module")
NAME_ERROR = re.compile("Temporary failure in name resolution|Could not resolve host|EAI_AGAIN|Network is unreachable")
LINE_END = re.compile(r"\n|\\n")  # A CLI's output is JSON, in which line ends are escaped.
ABSOLUTE_PATH = re.compile(r"""(?<=['"])/[\w ./@+-]+(?=\\?['"])|(?<![\w.~/:-])/[\w.@+-][\w./@+-]*""")
KERNEL_DIRECTORIES = ("/proc", "/sys", "/dev")


class Refusal(TypedDict):
    setting: str  # the key in `adapterConfig` that would allow it
    value: str  # what to add to that setting, or "" for a switch


class Refusals:
    def __init__(self, layout: Layout | None = None, *, has_own_network: bool = False) -> None:
        self.layout, self.has_own_network = layout, has_own_network
        self.found: list[Refusal] = []
        self.tried: set[tuple[str, str]] = set()
        self.errors_read, self.characters_read, self.last_text = 0, 0, ""

    def add(self, setting: str, value: str) -> None:
        refusal = Refusal(setting=setting, value=value)
        if refusal not in self.found and len(self.found) < MAX_REFUSALS:
            self.found.append(refusal)

    def add_host(self, host: str) -> None:
        self.add("allowedDomains", host[:300])

    def read(self, output: str) -> None:
        self.characters_read += len(output)
        has_read_enough = self.characters_read > MAX_CHARACTERS_READ or self.errors_read > 10 * MAX_PATHS_TRIED
        if self.layout is None or has_read_enough or len(self.tried) > MAX_PATHS_TRIED:
            return
        # A program may write one message in several pieces.
        text = self.last_text + output
        self.last_text = LINE_END.split(text[-CHARACTERS_AROUND:])[-1]
        if self.has_own_network and NAME_ERROR.search(text):
            self.add("networkAccess", "")
        for error in FILE_ERROR.finditer(text):
            self.errors_read += 1
            before = LINE_END.split(text[max(error.start() - CHARACTERS_AROUND, 0) : error.start()])[-1]
            line = before + LINE_END.split(text[error.start() : error.end() + CHARACTERS_AROUND])[0]
            paths = ABSOLUTE_PATH.findall(line)
            # The first word is often the program that prints the message.
            for path in paths[1:] if len(paths) > 1 and line.startswith(f"{paths[0]}: ") else paths:
                self.try_path(self.layout, path.rstrip("."), attempt_in(line.replace(path, "")))

    def try_path(self, layout: Layout, path: str, attempt: str) -> None:
        if (path, attempt) in self.tried:
            return
        self.tried.add((path, attempt))
        with contextlib.suppress(UnsafePath):
            real = resolve(path)[0]
            right, exists = layout.right_to(real), os.path.exists(real)
            if right == "write" or is_hidden(real) or is_within(real, KERNEL_DIRECTORIES):
                return
            if exists and right == "none" and attempt != "write":
                self.suggest("readPaths", real, os.R_OK)
            # In a directory that is not shown, a program that makes a file is also told that it is missing.
            elif attempt in ("write", "denied") or (attempt == "missing" and right == "none"):
                is_private = not exists and attempt == "missing" and parent_of(real) == "/tmp"
                if not (is_private or is_within(real, installed_paths())):
                    self.suggest("writePaths", real if exists else parent_of(real), os.W_OK)

    def suggest(self, setting: str, path: str, mode: int) -> None:
        """No setting helps where the server's own user is refused too, and the whole home is never advised."""
        if os.access(path, mode) and not holds_home(path):
            self.add(setting, path)


def attempt_in(message: str) -> str:
    if WRITING.search(message):
        return "write"
    if READING.search(message):
        return "read"
    return "denied" if re.search(DENIED, message) else "missing"
