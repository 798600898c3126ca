"""Which sandbox works on this machine, and whether anything may be launched."""

import contextlib
import functools
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from paperclip.lib.errors import Invalid
from paperclip.sandbox import bubblewrap, landlock_init
from paperclip.sandbox.access import Access
from paperclip.sandbox.bubblewrap import BUBBLEWRAP, BubblewrapTree
from paperclip.sandbox.exposure import find_exposure
from paperclip.sandbox.landlock import LandlockTree
from paperclip.sandbox.process_tree import Command, GroupTree, NotStarted, ProcessTree
from paperclip.stack.errors import StackError
from paperclip.stack.variables import choice

VARIABLE = "PAPERCLIP_SANDBOX"
NO_SANDBOX = "sandbox_unavailable"
TRIAL_SEC = 60
OPT_OUT = f"Or set {VARIABLE}=off, which lets agents do all that Paperclip's user can."
EXPOSED = (
    "They can read your files and the server's keys, use the database, and so act as the Board. "
    "Launch only agents that you trust."
)


def mode() -> str:
    return choice(VARIABLE, "auto", "require", "landlock", "off")


@dataclass(frozen=True)
class Support:
    tree: type[ProcessTree]
    obstacle: str = ""  # why no better sandbox is used


def startup_problem(kind: type[ProcessTree]) -> str:
    """Try to start a sandbox. Return the reason why that failed, or "" if it worked."""
    try:
        with contextlib.closing(tree := kind(Command(["/bin/sh", "-c", ":"], Path("/"), {}, Access()))):
            errors = " ".join(tree.process.communicate(timeout=TRIAL_SEC)[1].decode(errors="replace").split())
    except subprocess.TimeoutExpired:
        return f"no answer in {TRIAL_SEC} s"
    except NotStarted as error:
        return str(error)
    with contextlib.suppress(NotStarted):
        if tree.returncode() == 0:
            return ""
    return errors or f"exit code {tree.process.returncode}"


def bubblewrap_obstacle() -> str:
    if mode() == "landlock":
        return f"{VARIABLE} is landlock"
    if not bubblewrap.find_bwrap():
        return "bubblewrap is not installed, or is too old"
    return (problem := startup_problem(BubblewrapTree)) and f"bubblewrap does not work here ({problem})"


def landlock_obstacle() -> str:
    if landlock_init.version() < landlock_init.OLDEST_VERSION:
        return "Landlock is switched off or older than Linux 6.2"
    return (problem := startup_problem(LandlockTree)) and f"Landlock does not work here ({problem})"


@functools.cache
def support() -> Support:
    if mode() == "off":
        return Support(GroupTree, f"{VARIABLE} is off")
    if sys.platform != "linux":
        return Support(GroupTree, "the sandbox needs Linux")
    if not (first := bubblewrap_obstacle()):
        return Support(BubblewrapTree)
    if not (second := landlock_obstacle()):
        return Support(LandlockTree, first)
    return Support(GroupTree, f"{first}, and {second}")


def launch_refusal() -> str:
    """Return why nothing may be launched here and what to do about it, or "" if agents may be launched."""
    if mode() == "off":
        return ""
    kind, obstacle = support().tree, support().obstacle
    if kind is GroupTree:
        remedy = "Use Linux with user namespaces or Landlock."
        return f"No agent is launched, because there is no sandbox: {obstacle}. {remedy} {OPT_OUT}"
    reaches_sockets = kind is LandlockTree and landlock_init.version() < landlock_init.SOCKETS_VERSION
    return (
        exposure := find_exposure(reaches_sockets=reaches_sockets)
    ) and f"No agent is launched. {exposure} {OPT_OUT}"


def start_tree(command: Command) -> ProcessTree:
    if not command.is_trusted and (reason := launch_refusal()):
        raise Invalid(NO_SANDBOX, reason)
    return support().tree(command)


def describe_sandbox() -> tuple[Literal["ok", "warning"], str]:
    kind, obstacle = support().tree, support().obstacle
    if kind is BubblewrapTree:
        return "ok", "Agents are sandboxed by bubblewrap: they see only their tools and the files in their settings."
    if kind is GroupTree:
        return "warning", f"Agents are not sandboxed: {obstacle}. {EXPOSED}"
    version, open_ways = landlock_init.version(), ["use the network"]
    if version < landlock_init.SOCKETS_VERSION:
        open_ways.append("use the Unix sockets of services such as Docker and systemd")
    if version < landlock_init.SIGNALS_VERSION:
        open_ways.append("signal this user's processes")
    ways = ", and ".join(open_ways)
    return "warning", f"Agents are sandboxed by Landlock, because {obstacle}. It guards files, but they can {ways}."


def examine() -> Iterator[tuple[Literal["ok", "warning", "error"], str]]:
    """Report what launched agents can reach here, for `up` and `doctor`. Installs bubblewrap if it is missing."""
    if mode() in ("auto", "require") and sys.platform == "linux" and not bubblewrap.find_bwrap():
        try:
            BUBBLEWRAP.install()
        except StackError as error:
            yield "warning", f"{str(error).rpartition('; ')[0]}; install it with your package manager."
    if not (reason := launch_refusal()):
        yield describe_sandbox()
    elif mode() == "require":
        raise StackError(reason)
    else:
        yield "error", reason
