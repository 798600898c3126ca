"""How a command starts and ends, under each sandbox and with none."""

import os
import re
import subprocess
import sys
import time

import pytest

from agents.outcome import LEASE_LOST, SHUTDOWN
from paperclip.adapters import supervision
from paperclip.sandbox import commands
from paperclip.sandbox.access import Access
from paperclip.sandbox.process_tree import Command
from paperclip.stack.processes import wait_until
from tests.end_to_end.stubborn import alive, processes_in
from tests.sandbox.decoys import plant
from tests.sandbox.launching import confined

WORKER = """
from pathlib import Path
from paperclip.stack.startup import set_up_django
set_up_django()
from paperclip.sandbox.access import Access
from paperclip.sandbox.commands import run_command
from paperclip.sandbox.process_tree import Command
script = "trap '' TERM; env -i setsid sleep 60 & touch ready; sleep 60"
run_command(Command(["/bin/sh", "-c", script], Path.cwd(), {}, Access(write_paths=(Path.cwd(),))), timeout_sec=60)
"""


@pytest.mark.parametrize(
    ("script", "exit_code", "signal"),
    [
        ("true", 0, ""),
        ("exit 1", 1, ""),
        ("exit 127", 127, ""),
        ("exit 143", 143, ""),
        ("kill $$", None, "SIGTERM"),
        ("kill 0", None, "SIGTERM"),
        ("kill -9 $$", None, "SIGKILL"),
    ],
)
def test_an_ending_is_reported_as_it_was(launcher, script, exit_code, signal):
    ended = launcher.shell(script)

    assert (ended.exit_code, ended.signal, launcher.output) == (exit_code, signal, "")


def test_a_command_that_cannot_start_is_named(launcher):
    plant(launcher.directory / "notes")

    assert launcher.start("nope").error == "Could not start it: No such file or directory: nope"
    assert launcher.start("./notes").error == "Could not start it: Permission denied: ./notes"


def test_arguments_and_variables_arrive_unchanged(launcher):
    launcher.start("printf", "%s|", "", "a b", "$HOME *", "--bind")
    assert launcher.output == "|a b|$HOME *|--bind|"
    launcher.start("printenv", "TEXT", TEXT="lỗi\n'$x'")
    assert launcher.output == "lỗi\n'$x'\n"


@pytest.mark.parametrize("ending", ["exit 3", "wait"])
def test_a_child_in_its_own_session_gets_sigterm_and_time_to_tidy_up(launcher, ending):
    child = "trap 'sleep 0.4; echo tidied; exit' TERM; sleep 60 & : > ready; wait"
    if ending == "wait":
        launcher.stop_when_ready()

    ended = launcher.shell(f'setsid sh -c "{child}" & until [ -e ready ]; do sleep 0.05; done; {ending}')

    assert launcher.output == "tidied\n"
    assert (ended.error_code, ended.exit_code) == (("shutdown", None) if ending == "wait" else ("adapter_failed", 3))
    assert not processes_in(launcher.directory)


def test_a_command_that_is_stopped_as_it_starts_gets_sigterm(launcher, monkeypatch):
    monkeypatch.setattr(commands, "POLL_SEC", 0)
    launcher.check = lambda: SHUTDOWN

    assert launcher.start("sleep", "60").signal == "SIGTERM"


@confined
def test_a_child_that_hides_and_ignores_sigterm_dies_with_the_run(launcher):
    ended = launcher.shell("trap '' TERM; env -i setsid sleep 60 &", grace_sec=0.3)

    assert ended.exit_code == 0
    assert not processes_in(launcher.directory)


@pytest.mark.slow
@pytest.mark.parametrize("watchdog_dies", [False, True])
def test_an_agent_is_killed_while_its_worker_is_stuck(launcher, monkeypatch, watchdog_dies):
    monkeypatch.setattr(supervision, "KILLED_AFTER_SEC", 3)
    seen = []

    def renew_then_hang():
        if seen:
            seen.append(wait_until(lambda: not alive(seen[0]), 20))
        elif (launcher.directory / "ready").exists():
            seen.append(list(processes_in(launcher.directory).values()))
            if watchdog_dies:
                supervision.watchdog.process.kill()
                supervision.watchdog.process.wait()
        launcher.renewed = time.monotonic() if len(seen) < 2 else launcher.renewed

    launcher.check = renew_then_hang
    ended = launcher.shell("trap '' TERM; setsid sleep 60 & touch ready; sleep 60")

    assert len(seen[0]) >= 2
    assert seen[1] is True
    assert ended.error_code == LEASE_LOST.error_code


@pytest.mark.slow
def test_renewals_keep_an_agent_alive(launcher, monkeypatch):
    monkeypatch.setattr(supervision, "KILLED_AFTER_SEC", 3)
    launcher.check = lambda: setattr(launcher, "renewed", time.monotonic())

    assert launcher.can("sleep", "3.5")


@pytest.mark.slow
@confined
def test_all_dies_with_a_killed_worker_that_has_no_watchdog(sandbox, tmp_path):
    (directory := tmp_path / "work").mkdir()
    with subprocess.Popen([sys.executable, "-c", WORKER], cwd=directory) as worker:
        try:
            assert wait_until((directory / "ready").exists, 60)
            assert len(processes_in(directory)) >= 3
        finally:
            worker.kill()

    assert wait_until(lambda: not processes_in(directory), 20)


def test_a_command_that_is_not_an_agent_is_stopped_in_time(launcher):
    command = Command(["/bin/sh", "-c", "sleep 60"], launcher.directory, {}, Access((launcher.directory,)))

    result = commands.run_command(command, timeout_sec=0.1)

    assert (result.returncode, result.problem) == (None, "It did not end within 0.1 seconds.")
    assert not processes_in(launcher.directory)


def test_no_descriptor_of_a_directory_or_a_socket_gets_inside(launcher, sandbox):
    """With that of a directory outside, a command could climb to any file."""
    (inner := launcher.directory / "inner").mkdir()
    own = "/proc/self/fd/" if sandbox != "bubblewrap" else "/proc/self/fd/ /proc/1/fd/"

    launcher.shell(f"ls -l {own}", access=Access(readable=(inner,)))

    kinds = set(re.findall(r"-> (pipe|/dev/null|/proc|.*)", launcher.output))
    assert kinds == {"pipe", "/dev/null", "/proc"}


def test_a_scratch_directory_is_deleted_however_deep_and_locked(launcher):
    dig = "import os\nos.chdir(top := os.environ['TMPDIR']); print(top, end='')\n"
    dig += "for _ in range(1500): os.mkdir('d'); os.chdir('d')\nos.chmod(top + '/d', 0)"

    assert launcher.can(sys.executable, "-ISc", dig), launcher.output
    assert not os.path.lexists(launcher.output)
