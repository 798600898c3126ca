"""Bubblewrap keeps a launched agent from bypassing the API. This checks that it works here, and builds its command."""

import contextlib
import ctypes
import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import BinaryIO, Literal
from urllib.parse import parse_qs, urlsplit

from django.conf import settings

from paperclip.sandbox.mounts import Access, database_option, mount_options
from paperclip.stack.errors import StackError
from paperclip.stack.programs import Program
from paperclip.stack.variables import choice

MFD_CLOEXEC = 1
VARIABLE = "PAPERCLIP_SANDBOX"
BUBBLEWRAP = Program("bubblewrap", "bubblewrap", 0, VARIABLE)
TRIAL_SEC = 60
ACCELERATORS = ("/dev/dri", "/dev/kfd", "/dev/nvidia*")
EXPOSED = (
    "They can read the data directory and its keys, use the database, and so act as the Board. "
    "Launch only agents that you trust."
)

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


def mode() -> str:
    return choice(VARIABLE, "auto", "require", "off")


@functools.cache
def isolation() -> list[str]:
    options = ["--unshare-pid", "--as-pid-1", "--unshare-ipc", "--new-session", "--die-with-parent", "--bind", "/", "/"]
    if os.geteuid() == 0:
        # The CLIs' own sandboxes must map root into a user namespace, which takes this one capability.
        options += ["--unshare-user", "--cap-drop", "ALL", "--cap-add", "CAP_SETFCAP"]
        # Those sandboxes also mount a /proc. For root, bubblewrap covers parts of /proc, and Linux then allows a new
        # mount only if an uncovered /proc is mounted somewhere. This one is unreachable, beneath the real one.
        options += ["--tmpfs", "/proc", "--bind", "/proc", "/proc/whole"]
    # A separate /dev has no disks, and none of PostgreSQL's shared memory.
    options += ["--proc", "/proc", "--dev", "/dev"]
    return options + [word for name in ACCELERATORS for path in glob(name) for word in ("--dev-bind", path, path)]


def memory_file() -> BinaryIO:
    """Create a file in memory through libc.

    A Python built for old systems, like conda-forge's, lacks `os.memfd_create`.
    """
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"options", MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return open(descriptor, "w+b")


@contextlib.contextmanager
def options_file(bwrap: str, cwd: Path, env: Mapping[str, str], access: Access) -> Iterator[int]:
    """Yield the descriptor of a file with bubblewrap's options, including the agent's variables.

    The variables must not appear on a command line, and must not affect bubblewrap itself.
    """
    variables = [word for name, value in env.items() for word in ("--setenv", name, value)]
    options = [*isolation(), *mount_options(cwd, access, bwrap), "--chdir", str(cwd), *variables]
    if any("\0" in word for word in options):
        raise ValueError("embedded null byte")
    with memory_file() as file:
        file.write(b"".join(os.fsencode(word) + b"\0" for word in options))
        file.seek(0)
        yield file.fileno()


def command_line(bwrap: str, options: int, report: int, command: list[str]) -> list[str]:
    return [bwrap, "--args", str(options), "/bin/sh", "-c", INIT, "paperclip", str(report), *command]


@dataclass(frozen=True)
class Support:
    bwrap: str = ""
    obstacle: str = ""


def find_bwrap() -> str | None:
    # The system's directories come first: PATH may begin with some that an agent can write to.
    on_system = shutil.which("bwrap", path=os.defpath) or shutil.which("bwrap")
    return on_system or (BUBBLEWRAP.executable("bwrap") if BUBBLEWRAP.is_installed else None)


def startup_problem(bwrap: str) -> str:
    """Try to start a sandbox. Return the reason why that failed, or "" if it worked."""
    try:
        with options_file(bwrap, Path("/"), {}, Access()) as options:
            trial = subprocess.run(
                command_line(bwrap, options, 1, ["/bin/sh", "-c", ":"]),
                pass_fds=[options],
                env={},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=TRIAL_SEC,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error) if isinstance(error, OSError) else f"no answer in {TRIAL_SEC} s"
    return "" if "ended 0" in trial.stdout else " ".join(trial.stderr.split()) or f"exit code {trial.returncode}"


@functools.cache
def support() -> Support:
    if mode() == "off":
        return Support(obstacle=f"{VARIABLE} is off")
    if sys.platform != "linux":
        return Support(obstacle="the sandbox needs Linux")
    if not (bwrap := find_bwrap()):
        return Support(obstacle="bubblewrap is not installed")
    if problem := startup_problem(bwrap):
        return Support(obstacle=f"bubblewrap does not work here ({problem})")
    return Support(bwrap)


def launch_refusal() -> str:
    """Return the reason why no agent may be launched, or "" if agents may be launched."""
    obstacle = support().obstacle
    return f"{VARIABLE} requires a sandbox, but {obstacle}." if obstacle and mode() == "require" else ""


def unprotected_service_warnings() -> Iterator[str]:
    """Yield a warning for each service on the network that has no password. The sandbox does not limit the network."""
    hosts = database_option("host").split(",")
    if any(host and not host.startswith("/") for host in hosts) and not database_option("password"):
        yield "DATABASE_URL names a network address and no password, so an agent may be able to use the database."
    redis = urlsplit(settings.REDIS_URL)
    if redis.hostname and not (redis.password or "password" in parse_qs(redis.query)):
        yield "REDIS_URL names a network address and no password, so an agent can drop or forge the worker's jobs."


def examine() -> Iterator[tuple[Literal["ok", "warning"], str]]:
    """Report what launched agents can reach here, for `up` and `doctor`. Installs bubblewrap if it is missing."""
    if mode() != "off" and sys.platform == "linux" and not find_bwrap():
        try:
            BUBBLEWRAP.install()
        except StackError as error:
            yield "warning", f"{str(error).rpartition('; ')[0]}; install it with your package manager."
    if reason := launch_refusal():
        raise StackError(reason)
    if obstacle := support().obstacle:
        yield "warning", f"Agents are not sandboxed: {obstacle}. {EXPOSED}"
        return
    yield "ok", "Agents are sandboxed: the server's data, sockets and processes are hidden from them."
    yield from (("warning", exposure) for exposure in unprotected_service_warnings())
