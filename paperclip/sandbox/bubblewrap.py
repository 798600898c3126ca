"""Starts a command under bubblewrap, with a file system, processes and, for most commands, a network of its own."""

import functools
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from glob import glob
from typing import Any

from paperclip.sandbox.gateway import Gateway
from paperclip.sandbox.layout import Layout, Right
from paperclip.sandbox.links import agent_area, open_real
from paperclip.sandbox.memory_file import memory_file
from paperclip.sandbox.paths import is_within, lineage, parent_of
from paperclip.sandbox.process_tree import SandboxTree
from paperclip.stack.programs import Program

BUBBLEWRAP = Program("bubblewrap", "bubblewrap", 0, "PAPERCLIP_SANDBOX")
ACCELERATORS = ("/dev/dri", "/dev/kfd", "/dev/nvidia*")
BIND = {"read": "--ro-bind", "write": "--bind"}

# The script of the sandbox's first process. All other processes die when that one does. The script reports how the
# command ended to the descriptor in $1, because bubblewrap gives the same exit code for `exit 143` and for SIGTERM. A
# shell prints an extra line when a signal kills its child, which tells the two apart.
INIT = """
[ $$ = 1 ] || exit
exec 3>&2 2>/proc/1/fd/$1
shift
trap : HUP INT QUIT TERM
(echo started >&2 || exit; trap 'echo unstarted >/proc/1/fd/2' EXIT; exec "$@" 2>&3 3>&-)
echo "ended $?" >&2
PATH=$PATH:/usr/bin:/bin
while kill -s 0 -- -1; do sleep 0.05; done 2>/dev/null
"""


@functools.cache
def system_bwrap() -> str | None:
    # The system's directories come first: PATH may begin with some that an agent can write to.
    found = shutil.which("bwrap", path=os.defpath) or shutil.which("bwrap")
    # Version 0.10 brought this option, and some distributions have added it to older ones.
    return found if found and b"--bind-fd" in subprocess.run([found, "--help"], capture_output=True).stdout else None


def find_bwrap() -> str | None:
    return system_bwrap() or (BUBBLEWRAP.executable("bwrap") if BUBBLEWRAP.is_installed else None)


@functools.cache
def isolation() -> list[str]:
    options = ["--unshare-pid", "--as-pid-1", "--unshare-ipc", "--new-session", "--die-with-parent"]
    if os.geteuid() == 0:
        options += ["--unshare-user", "--cap-drop", "ALL"]
    return options


@functools.cache
def kernel_mounts() -> list[str]:
    # A separate /dev has no disks, and none of PostgreSQL's shared memory.
    options = ["--proc", "/proc", "--dev", "/dev"]
    devices = [word for name in ACCELERATORS for path in glob(name) for word in ("--dev-bind", path, path)]
    # Runtimes count processors in /sys. Only a GPU's driver needs the rest, which takes many mounts.
    hardware = "/sys" if devices else "/sys/devices/system"
    return [*options, *devices, "--ro-bind-try", hardware, hardware]


def with_fixed_parents(layout: Layout) -> dict[str, Right]:
    """Add a mount for each writable directory above a guarded path, because a mount cannot be renamed.

    An agent could otherwise move the data directory to where its next sandbox does not hide it.
    """
    writable = {path for path, right in layout.rights.items() if right == "write"}
    guarded = (path for path in layout.rights if path not in writable and is_within(path, writable))
    above = {directory for path in guarded for directory in lineage(parent_of(path))}
    fixed: dict[str, Right] = {directory: "write" for directory in above if layout.right_to(directory) == "write"}
    return dict(sorted((layout.rights | fixed).items()))


def mount_options(layout: Layout, descriptors: list[int]) -> Iterator[str]:
    """A deeper mount comes later, so it overrides the mount that contains it."""
    covers, rights = [], with_fixed_parents(layout)
    if root := rights.pop("/", None):
        yield from (BIND[root], "/", "/", *kernel_mounts())
    else:
        yield from (*kernel_mounts(), "--tmpfs", "/tmp")
    for path, right in rights.items():
        if right == "none" and os.path.isdir(path):
            covers.append(path)
            yield from ("--tmpfs", path)
        elif right == "none":
            yield from ("--ro-bind", os.devnull, path) if os.path.exists(path) else ()
        elif agent_area(parent_of(path)):
            # Another agent could put a link in its place while the sandbox starts, so it is mounted by its descriptor.
            with suppress(FileNotFoundError):
                descriptors.append(open_real(path, os.O_PATH))
                yield from (f"{BIND[right]}-fd", str(descriptors[-1]), path)
        else:
            is_device = right == "write" and is_within(path, ["/dev"])
            yield from ("--dev-bind-try" if is_device else f"{BIND[right]}-try", path, path)
    for link, target in layout.links.items():
        if layout.right_to(link) == "none":
            yield from ("--symlink", target, link)
    # The directories that only hold mounts are read-only, because what an agent wrote there would be lost unnoticed.
    for path in covers if root else [*covers, "/"]:
        yield from ("--remount-ro", path)


class BubblewrapTree(SandboxTree):
    """Bubblewrap dies with the thread that started it, so that thread must stay until the tree is gone."""

    def start_sandbox(self, report: int, **streams: Any) -> subprocess.Popen[bytes]:
        command, descriptors = self.command, list[int]()
        options, env, first = [*isolation(), "--chdir", str(command.cwd)], command.env, list[str]()
        with ExitStack() as stack:
            stack.callback(lambda: list(map(os.close, descriptors)))
            options += mount_options(self.layout, descriptors)
            if not command.access.has_host_network:
                options.append("--unshare-net")
                if command.access.hosts:
                    gateway = self.resources.enter_context(Gateway(command.access.hosts, env, self.refusals))
                    descriptors.append(channel := gateway.open_channel())
                    env, first = env | gateway.variables(), gateway.listener_command(channel)
            # The variables must not appear on a command line, and must not affect bubblewrap itself.
            options += [word for name, value in env.items() for word in ("--setenv", name, value)]
            if "\0" in "".join(options):
                raise ValueError("embedded null byte")
            file = stack.enter_context(memory_file(os.fsencode("\0".join([*options, ""]))))
            init = ["/bin/sh", "-c", INIT, "paperclip", str(report)]
            return subprocess.Popen(
                [find_bwrap() or "bwrap", "--args", str(file.fileno()), *first, *init, *command.words],
                cwd="/",
                env={},
                pass_fds=[file.fileno(), report, *descriptors],
                process_group=0,
                **streams,
            )
