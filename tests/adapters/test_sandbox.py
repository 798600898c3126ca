"""Real commands through `run_process`, with and without bubblewrap. They look only for what the test has made."""

import os
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from agents.outcome import LEASE_LOST, SHUTDOWN
from paperclip.adapters import supervision
from paperclip.adapters.supervision import run_process
from paperclip.lib.errors import Invalid
from paperclip.sandbox import bubblewrap, mounts
from paperclip.stack.processes import wait_until
from paperclip.workspaces.directories import Workspace, access_of, own_directory
from tests.end_to_end.stubborn import alive, processes_in
from tests.skipping import skip_outside_ci

CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"


class Launcher:
    """Stands in for a RunContext, and starts commands as one agent."""

    def __init__(self, data):
        self.data, self.agent, self.run = data, SimpleNamespace(id="ada"), SimpleNamespace(id=uuid.uuid4())
        self.log, self.output, self.check = self, "", lambda: None
        self.home = own_directory(self.agent)
        self.home.mkdir(parents=True)

    def write(self, stream, text):
        self.output += text

    def start(self, *command, cwd=None, grace_sec=10, skills=None, workspaces=(), **env):
        self.renewed, self.output = time.monotonic(), ""
        env = {"PATH": os.defpath, "PAPERCLIP_RUN_ID": str(self.run.id), **env}
        access = access_of(self.agent, skills=skills, workspaces=workspaces)
        return run_process(
            self, list(map(str, command)), cwd=cwd or self.home, env=env, grace_sec=grace_sec, access=access
        )

    def shell(self, script, **options):
        return self.start("sh", "-c", script, **options)

    def can(self, *command, **options):
        ended = self.start(*command, **options)
        assert ended.exit_code is not None, (ended, self.output)
        return ended.exit_code == 0

    def stop_when_ready(self):
        self.check = lambda: SHUTDOWN if (self.home / "ready").exists() else None


@pytest.fixture
def set_mode(monkeypatch):
    def set_mode(mode):
        monkeypatch.setenv("PAPERCLIP_SANDBOX", mode)
        bubblewrap.support.cache_clear()

    yield set_mode
    bubblewrap.support.cache_clear()


@pytest.fixture
def launcher(settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data" / "demo"
    (tmp_path / "data" / "run").mkdir(parents=True)
    return Launcher(settings.DATA_DIR)


@pytest.fixture(params=["auto", "off"])
def either(request, launcher, set_mode):
    set_mode(request.param)
    launcher.is_sandboxed = request.param == "auto"
    if launcher.is_sandboxed and (obstacle := bubblewrap.support().obstacle):
        skip_outside_ci(obstacle)
    return launcher


@pytest.fixture
def boxed(launcher):
    if obstacle := bubblewrap.support().obstacle:
        skip_outside_ci(obstacle)
    return launcher


def plant(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("planted")
    return path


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
def test_an_ending_is_reported_as_it_was(either, script, exit_code, signal):
    ended = either.shell(script)

    assert (ended.exit_code, ended.signal, either.output) == (exit_code, signal, "")


def test_a_command_that_cannot_start_is_named(either):
    plant(either.home / "notes")

    assert either.start("nope").error == "Could not start it: No such file or directory: nope"
    assert either.start("./notes").error == "Could not start it: Permission denied: ./notes"


def test_arguments_and_variables_arrive_unchanged(either):
    either.start("printf", "%s|", "", "a b", "$HOME *", "--bind")
    assert either.output == "|a b|$HOME *|--bind|"
    either.start("printenv", "TEXT", TEXT="lỗi\n'$x'")
    assert either.output == "lỗi\n'$x'\n"


@pytest.mark.parametrize("ending", ["exit 3", "wait"])
def test_a_child_in_its_own_session_gets_sigterm_and_time_to_tidy_up(either, ending):
    child = "trap 'sleep 0.4; echo tidied; exit' TERM; sleep 60 & : > ready; wait"
    if ending == "wait":
        either.stop_when_ready()

    ended = either.shell(f'setsid sh -c "{child}" & until [ -e ready ]; do sleep 0.05; done; {ending}')

    assert either.output == "tidied\n"
    assert (ended.error_code, ended.exit_code) == (("shutdown", None) if ending == "wait" else ("adapter_failed", 3))
    assert not processes_in(either.home)


def test_a_command_that_is_stopped_as_it_starts_gets_sigterm(either, monkeypatch):
    monkeypatch.setattr(supervision, "POLL_SEC", 0)
    either.check = lambda: SHUTDOWN

    assert either.start("sleep", "60").signal == "SIGTERM"


def test_a_child_that_hides_and_ignores_sigterm_dies_with_the_run(boxed):
    ended = boxed.shell("trap '' TERM; env -i setsid sleep 60 &", grace_sec=0.3)

    assert ended.exit_code == 0
    assert not processes_in(boxed.home)


@pytest.mark.parametrize("watchdog_dies", [False, True])
def test_an_agent_is_killed_while_its_worker_is_stuck(either, monkeypatch, watchdog_dies):
    monkeypatch.setattr(supervision, "KILLED_AFTER_SEC", 3)
    seen = []

    def renew_then_hang():
        if seen:
            seen.append(wait_until(lambda: not alive(seen[0]), 20))
        elif (either.home / "ready").exists():
            seen.append(list(processes_in(either.home).values()))
            if watchdog_dies:
                supervision.watchdog.process.kill()
                supervision.watchdog.process.wait()
        either.renewed = time.monotonic() if len(seen) < 2 else either.renewed

    either.check = renew_then_hang
    ended = either.shell("trap '' TERM; setsid sleep 60 & touch ready; sleep 60")

    assert len(seen[0]) >= 2
    assert seen[1] is True
    assert ended.error_code == LEASE_LOST.error_code


def test_renewals_keep_an_agent_alive(either, monkeypatch):
    monkeypatch.setattr(supervision, "KILLED_AFTER_SEC", 3)
    either.check = lambda: setattr(either, "renewed", time.monotonic())

    assert either.can("sleep", "3.5")


def test_the_data_directories_are_hidden(either, tmp_path, monkeypatch):
    data = either.data
    secrets = [data / "secret-key", data.parent / "secret-key", data / "workspaces/bob/notes", data / "skills/bob/a"]
    secrets += [data / "worktrees/repo/ACME-2/a", tmp_path / "other-disk/backup.zip", tmp_path / "server.env"]
    for path in secrets:
        plant(path)
    (data / "backups").symlink_to(tmp_path / "other-disk")
    monkeypatch.setenv("PAPERCLIP_SANDBOX_HIDE", str(tmp_path / "server.env"))

    either.start("cat", *secrets)

    assert either.output.count("planted") == (0 if either.is_sandboxed else len(secrets))


def test_an_agent_keeps_its_own_directories_and_the_rest_of_the_disk(boxed, tmp_path):
    skill, tree = plant(boxed.data / "skills/ada/SKILL.md"), boxed.data / "worktrees/repo/ACME-1"
    given = {"skills": skill.parent, "workspaces": [Workspace(plant(tree / "site/a").parent, "paperclip/ACME-1")]}
    made = [boxed.home / "new", tree / "new", tmp_path / "new"]

    assert boxed.can("touch", *made, **given)
    assert all(path.exists() for path in made)
    assert boxed.can("cat", skill, **given)
    assert not boxed.can("touch", skill, **given)
    assert not boxed.can("touch", boxed.data / "lost", **given)


def test_a_working_directory_that_leads_into_the_data_directory_is_refused(boxed, tmp_path):
    (tmp_path / "project").symlink_to(plant(boxed.data / "workspaces/bob/notes").parent)

    with pytest.raises(Invalid, match="hidden from agents"):
        boxed.start("true", cwd=tmp_path / "project")


@pytest.mark.parametrize("name", ["postgresql/.s.PGSQL.5432", ".s.PGSQL.5432", "redis/r", "r"])
def test_sockets_outside_the_data_directory_are_hidden(either, settings, monkeypatch, tmp_path_factory, name):
    path = tmp_path_factory.mktemp("s") / name
    path.parent.mkdir(exist_ok=True)
    if "PGSQL" in name:
        monkeypatch.setitem(settings.DATABASES["default"]["OPTIONS"], "host", str(path.parent))
    else:
        settings.REDIS_URL = f"unix://{path}"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()

        assert either.can(sys.executable, "-ISc", CONNECT, path) != either.is_sandboxed


def test_the_servers_processes_are_hidden(either):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"DATABASE_URL": "planted"}) as server:
        either.start("cat", f"/proc/{server.pid}/environ", f"/proc/whole/{server.pid}/environ")

    assert ("planted" in either.output) != either.is_sandboxed


def test_an_agent_cannot_lift_the_cover(boxed):
    key = plant(boxed.data / "secret-key")
    lift = f"umount -l {boxed.data.parent}; cat {key}"

    boxed.shell(f"{lift}; unshare -Urm sh -c '{lift}'")

    assert "planted" not in boxed.output
    assert f"{key}: No such file" in boxed.output


def test_a_cli_can_start_a_sandbox_of_its_own(boxed):
    nested = ["--unshare-user", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc"]

    assert boxed.can(bubblewrap.support().bwrap, *nested, "true"), boxed.output


def test_paperclips_code_is_read_only_unless_the_agent_works_in_that_checkout(boxed, monkeypatch, tmp_path):
    code = plant(tmp_path / "checkout/manage.py")
    objects = plant(code.parent / ".git/objects/a").parent
    monkeypatch.setattr(mounts, "CODE", code.parent)
    in_worktree = {"workspaces": [Workspace(boxed.home, git_paths=(objects,))]}

    assert not boxed.can("touch", code)
    assert not boxed.can("touch", code, cwd=tmp_path)
    assert not boxed.can("touch", code, **in_worktree)
    assert boxed.can("touch", objects / "b", **in_worktree)
    assert boxed.can("touch", code, cwd=code.parent)
    assert not boxed.can("test", "-w", Path(pytest.__file__), cwd=code.parent)


@pytest.mark.parametrize("link", ["settings.json", ""])
def test_the_server_follows_no_link_that_an_agent_leaves_in_its_cli_home(hire, tmp_path, link):
    agent, other = hire(adapter="gemini_local"), plant(tmp_path / "other/settings.json")
    own = f"$GEMINI_CLI_HOME/.gemini/{link}".rstrip("/")

    agent.run(f"rm -r {own} && ln -s {other.parent / link} {own} && touch {tmp_path}/linked")
    agent.run("exit 1")

    assert (tmp_path / "linked").exists()
    assert other.read_text() == "planted"


@pytest.fixture
def broken_bwrap(monkeypatch, tmp_path):
    (program := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    program.chmod(0o755)
    monkeypatch.setattr(bubblewrap, "find_bwrap", lambda: str(program))


def test_where_it_cannot_work_agents_run_without_it_and_that_is_said(launcher, broken_bwrap, set_mode):
    set_mode("auto")

    [(level, message)] = bubblewrap.examine()

    assert level == "warning"
    assert all(words in message for words in ("not sandboxed", "bwrap: No permissions", "act as the Board"))
    assert launcher.can("true")


def test_where_it_is_required_nothing_runs_without_it(launcher, broken_bwrap, set_mode):
    set_mode("require")

    with pytest.raises(bubblewrap.StackError, match="requires a sandbox"):
        list(bubblewrap.examine())
    assert launcher.start("touch", "ran").error_code == "sandbox_unavailable"
    assert not (launcher.home / "ran").exists()


@pytest.mark.parametrize(("password", "warnings"), [("", 2), ("secret", 0)])
def test_services_on_the_network_without_a_password_are_pointed_out(settings, monkeypatch, password, warnings):
    monkeypatch.setitem(settings.DATABASES["default"], "OPTIONS", {"host": "127.0.0.1", "password": password})
    settings.REDIS_URL = f"redis://:{password}@127.0.0.1"

    assert len(list(bubblewrap.unprotected_service_warnings())) == warnings
