"""Where there is no sandbox, or a service has no password, work waits and every screen says why."""

import subprocess

import pytest
import redis

from agents.models import Run
from paperclip.adapters.process import DEMO_COMMAND
from paperclip.adapters.workers import announce_worker
from paperclip.heartbeats import worker_queues
from paperclip.heartbeats.admission import Admitted, admit, claim_queued
from paperclip.heartbeats.api_monitor import api_monitor
from paperclip.lib.errors import Invalid
from paperclip.sandbox import bubblewrap, exposure, landlock_init, support
from paperclip.stack.errors import StackError
from paperclip.stack.processes import wait_until
from paperclip.stack.redis import Redis
from tasks.models import Task
from tests.pages.support import Member
from tests.sandbox.launching import Launcher, confined, hire_script, in_landlock, program
from tests.stack.instance import free_port
from tests.world import ok

REASON = "No agent is launched, because there is no sandbox"


@pytest.fixture
def broken_bwrap(monkeypatch, tmp_path, set_mode):
    path = program(tmp_path / "bwrap", "echo 'bwrap: No permissions' >&2; exit 1")
    monkeypatch.setattr(bubblewrap, "find_bwrap", lambda: str(path))
    set_mode("auto")


@pytest.fixture
def no_sandbox(broken_bwrap, monkeypatch, announcements):
    """A worker has started on such a machine."""
    monkeypatch.setattr(landlock_init, "version", lambda: landlock_init.OLDEST_VERSION - 1)
    monkeypatch.setattr(api_monitor, "launch_refusal", "")
    api_monitor.check_sandbox()
    worker_queues.mark_queues_served(api_monitor.launch_refusal)


@in_landlock
def test_landlock_takes_over_and_says_what_it_leaves_open(sandbox, broken_bwrap):
    [(level, message)] = support.examine()

    assert level == "warning"
    assert all(words in message for words in ("by Landlock", "bwrap: No permissions", "use the network"))


def test_with_neither_nothing_starts_until_an_admin_opts_out(no_sandbox, data, set_mode):
    launcher, [(level, message)] = Launcher(), support.examine()
    assert level == "error"
    assert all(words in message for words in (REASON, "bwrap: No permissions", "PAPERCLIP_SANDBOX=off"))
    with pytest.raises(Invalid, match=REASON):
        launcher.start("touch", "ran")
    assert not (launcher.directory / "ran").exists()

    set_mode("require")
    with pytest.raises(StackError, match=REASON):
        list(support.examine())

    set_mode("off")
    assert launcher.can("true")


def test_work_waits_without_a_failed_run_and_starts_when_it_can(world, no_sandbox, set_mode):
    world.task(agent := hire_script(world, "true"))

    assert admit(agent.id).reason == "sandbox_unavailable"
    assert REASON in ok(world.board.post(f"/agents/{agent.id}/wakeup"))["message"]
    assert (Run.objects.count(), bool(world.fresh(agent).recheck_at), len(world.wakes(agent))) == (0, True, 2)

    set_mode("off")
    api_monitor.check_sandbox()
    assert isinstance(admit(agent.id), Admitted)


def test_a_queued_run_is_left_to_a_worker_that_has_a_sandbox(world, no_sandbox):
    agent = hire_script(world, "true")
    announce_worker([""])

    run = ok(world.board.post(f"/agents/{agent.id}/wakeup"))

    assert (run["status"], claim_queued(run["id"])) == ("queued", None)
    assert REASON not in Member(world.user).get(agent.get_absolute_url()).text


@pytest.mark.parametrize(
    ("adapter", "config"),
    [("process", {"command": DEMO_COMMAND[0], "args": DEMO_COMMAND[1:]}), ("http", {"url": "http://127.0.0.1:9"})],
)
def test_the_demos_agents_and_those_that_start_nothing_are_admitted(world, no_sandbox, adapter, config):
    world.task(agent := world.hire("Ada", adapter_type=adapter, adapter_config=config))

    assert isinstance(admit(agent.id), Admitted)


def test_the_pages_say_why_and_the_board_is_told_once(world, no_sandbox, monkeypatch):
    task, board = world.task(agent := hire_script(world, "true")), Member(world.user)
    monkeypatch.setattr(api_monitor, "launch_refusal", "")  # The web server is another machine.

    assert "PAPERCLIP_SANDBOX=off" in board.get(agent.get_absolute_url()).text
    assert f"Ada cannot start. {REASON}" in board.get(Task.objects.get(id=task["id"]).get_absolute_url()).text
    for _ in range(2):
        worker_queues.report_stranded_agents()
    assert world.notices() == ["agent_stranded"]


def test_testing_an_agent_says_why(world, answering_worker, no_sandbox):
    [check] = ok(world.board.post(f"/agents/{hire_script(world, 'true').id}/test"))["checks"]

    assert (check["level"], REASON in check["message"]) == ("error", True)


@pytest.fixture
def fresh_exposure():
    exposure.remembered_exposure.cache_clear()
    yield exposure.remembered_exposure.cache_clear
    exposure.remembered_exposure.cache_clear()


@pytest.fixture
def open_redis(tmp_path_factory, fresh_exposure):
    """A Redis with no password. Returns its two addresses."""
    port, path = free_port(), tmp_path_factory.mktemp("r") / "socket"
    options = ["--bind", "127.0.0.1", "--port", str(port), "--unixsocket", path, "--save", ""]
    with subprocess.Popen([Redis.program.executable("redis-server"), *options], stdout=subprocess.DEVNULL) as server:
        assert wait_until(path.exists, 20)
        yield f"127.0.0.1:{port}", path
        server.kill()


@confined
def test_a_redis_on_tcp_must_really_ask_for_its_password(sandbox, open_redis, settings, fresh_exposure):
    settings.REDIS_URL = f"redis://default:secret@{open_redis[0]}/0"
    assert "Redis asks for no password" in support.launch_refusal()

    with redis.Redis.from_url(settings.REDIS_URL) as client:
        client.config_set("requirepass", "secret")
    fresh_exposure()
    assert support.launch_refusal() == ""


@confined
def test_a_socket_needs_a_password_only_where_it_can_be_reached(
    sandbox, open_redis, settings, monkeypatch, fresh_exposure
):
    settings.REDIS_URL = f"unix://{open_redis[1]}"
    assert support.launch_refusal()  # It listens on TCP too.
    with redis.Redis.from_url(settings.REDIS_URL) as client:
        client.config_set("port", 0)
    fresh_exposure()
    monkeypatch.setattr(landlock_init, "version", lambda: landlock_init.SOCKETS_VERSION - 1)

    assert bool(support.launch_refusal()) == (sandbox == "landlock")
