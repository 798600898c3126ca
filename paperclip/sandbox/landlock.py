"""Starts a command under Landlock, which needs no namespaces and so works where bubblewrap cannot start."""

import contextlib
import marshal
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from glob import glob
from typing import Any

from paperclip.sandbox import landlock_init
from paperclip.sandbox.bubblewrap import ACCELERATORS
from paperclip.sandbox.layout import Layout
from paperclip.sandbox.memory_file import memory_file
from paperclip.sandbox.paths import is_within, lineage, parent_of
from paperclip.sandbox.process_tree import SandboxTree
from paperclip.sandbox.toolchains import PACKAGE

# /dev/pts is left out, because it also has the user's own terminals.
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", *ACCELERATORS)


def rules_of(layout: Layout) -> Iterator[tuple[str, str]]:
    """Yield each path with a key of `landlock_init.RIGHTS`.

    A rule covers all that is below it, and no later rule can take that back. So a directory with an exception inside
    gets a rule for each of its other entries instead.
    """
    narrowed = {
        above
        for path, right in layout.rights.items()
        if right == "none" or (right == "read" and layout.right_to(parent_of(path)) == "write")
        for above in lineage(parent_of(path))
    }

    def expand(path: str, right: str) -> Iterator[tuple[str, str]]:
        if path not in narrowed:
            yield path, right
            return
        yield path, "list"
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(path)):
                if entry.path not in layout.rights and not entry.is_symlink():
                    yield from expand(entry.path, right)

    for path, right in layout.rights.items():
        if right != "none":
            yield from expand(path, right)
    yield from (("/proc", "read"), ("/sys", "read"), ("/dev/shm", "unlisted"))
    yield from ((path, "device") for name in DEVICES for path in glob(name))
    # Python must list a directory to import from it. In a checkout, that is the one above the package.
    if not is_within(str(PACKAGE.parent), layout.rights):
        yield str(PACKAGE.parent), "list"


class LandlockTree(SandboxTree):
    """Its first process dies with the thread that started it, so that thread must stay until the tree is gone."""

    kill_signal = signal.SIGUSR1
    can_have_own_network = False

    def start_sandbox(self, report: int, **streams: Any) -> subprocess.Popen[bytes]:
        command = self.command
        plan = (os.getpid(), report, list(rules_of(self.layout)), str(command.cwd), command.words, command.env)
        if any("\0" in word for word in (*command.words, *command.env.values())):
            raise ValueError("embedded null byte")
        with memory_file(marshal.dumps(plan)) as file:
            return subprocess.Popen(
                [sys.executable, "-I", "-S", landlock_init.__file__, str(file.fileno())],
                cwd="/",
                env={},
                pass_fds=[file.fileno(), report],
                process_group=0,
                **streams,
            )
