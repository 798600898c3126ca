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

MAX_REFUSALS = 20
# These bound the cost of a command that prints errors without end.
MAX_PATHS_TRIED, CHARACTERS_AROUND = 500, 300
FILE_ERROR = re.compile(
    "No such file|Permission denied|Read-only file system|Directory nonexistent|ENOENT|EACCES|EROFS|Cannot find module"
    "|cannot open|can't cd"
)
DENIED_WRITE = re.compile("Permission denied|Read-only file system|EACCES|EROFS")
NAME_ERROR = re.compile("Temporary failure in name resolution|Could not resolve host|EAI_AGAIN|Network is unreachable")
LINE_END = re.compile(r"\n|\\n")  # A CLI's output is JSON, in which line ends are escaped.
ABSOLUTE_PATH = re.compile(r"(?<![\w.~/:-])/[\w.@+-][\w./@+-]*")
KERNEL_DIRECTORIES = ("/proc", "/sys", "/dev")


class Refusal(TypedDict):
    setting: str  # the key in `adapterConfig` that would allow it
    value: str  # what to add to that setting, or "" for a switch


class Refusals:
    def __init__(self, layout: Layout | None = None, *, has_own_network: bool = False) -> None:
        self.layout, self.has_own_network = layout, has_own_network
        self.found: list[Refusal] = []
        self.tried: set[tuple[str, bool]] = set()
        self.errors_read, self.last_text = 0, ""

    def add(self, setting: str, value: str) -> None:
        refusal = Refusal(setting=setting, value=value)
        if refusal not in self.found and len(self.found) < MAX_REFUSALS:
            self.found.append(refusal)

    def add_host(self, host: str) -> None:
        self.add("allowedDomains", host[:300])

    def read(self, output: str) -> None:
        if self.layout is None or len(self.tried) > MAX_PATHS_TRIED or self.errors_read > 10 * MAX_PATHS_TRIED:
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
            for path in ABSOLUTE_PATH.findall(line):
                # The first word is often the program that prints the message.
                if not line.startswith(f"{path}: ") or len(ABSOLUTE_PATH.findall(line)) == 1:
                    self.try_path(self.layout, path.rstrip("."), was_denied=bool(DENIED_WRITE.search(line)))

    def try_path(self, layout: Layout, path: str, *, was_denied: bool) -> None:
        if (path, was_denied) in self.tried:
            return
        self.tried.add((path, was_denied))
        with contextlib.suppress(UnsafePath):
            real = resolve(path)[0]
            if is_hidden(real) or is_within(real, KERNEL_DIRECTORIES):
                return
            right, exists = layout.right_to(real), os.path.exists(real)
            if right == "none" and exists:
                self.add("readPaths", real)
            elif right == "read" and was_denied and exists:
                self.add("writePaths", real)
            elif right != "write" and not exists and os.path.isdir(folder := parent_of(real)):
                # A missing file in a directory that is not shown is most likely one that it tried to make.
                was_write = was_denied or (right == "none" and folder != "/")
                if was_write:
                    self.add("writePaths", folder)
