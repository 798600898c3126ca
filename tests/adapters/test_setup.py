"""Configuring an agent, testing it, and adding adapters."""

import sys

import pytest

from paperclip.adapters.registry import BUILT_IN, load_plugin_adapters
from paperclip.adapters.workers import SERVED_FOR_SEC, SERVED_KEY
from paperclip.heartbeats.worker_queues import mark_queues_served
from paperclip.lib.jobs import broker
from tests.adapters.real.model import Model
from tests.adapters.standin import StandIn
from tests.pages.support import Member
from tests.world import ok, refused

pytestmark = pytest.mark.usefixtures("answering_worker")
CLI_ADAPTERS = ["claude_local", "codex_local", "gemini_local", "opencode_local"]


def problems(world, agent):
    reply = ok(world.board.post(f"/agents/{agent.id}/test"))
    errors = {check["code"]: check["message"] for check in reply["checks"] if check["level"] == "error"}
    assert (reply["status"] == "fail") == bool(errors)
    return errors


@pytest.mark.parametrize(
    ("config", "code", "words"),
    [
        ({"command": "no-such-cli"}, "command_missing", "npm install -g @openai/codex"),
        ({"command": "false"}, "command_broken", "--version` failed"),
        ({"cwd": "/no/such/place"}, "workspace_unavailable", "/no/such/place"),
        ({"instructionsFilePath": "/no/such/file"}, "instructions_unreadable", "/no/such/file"),
    ],
)
def test_the_test_says_what_is_missing(world, hire, config, code, words):
    assert words in problems(world, hire(adapter="codex_local", **config))[code]


@pytest.mark.parametrize(("adapter", "key"), [("codex_local", "OPENAI_API_KEY"), ("gemini_local", "GEMINI_API_KEY")])
def test_the_test_tries_the_key(world, hire, adapter, key):
    with Model() as model:
        ada = hire(adapter=adapter, command="true", baseUrl=model.url, env={key: model.key})
        assert problems(world, ada) == {}
        ada.configure(env={key: "revoked"})
        assert f"refuses the key in {key}" in problems(world, ada)["key_refused"]
        assert model.requests == []
    assert model.url in problems(world, ada)["provider_unreachable"]


def test_a_process_agent_is_tested_without_being_run(world, tmp_path):
    assert "not_configured" in problems(world, world.backend)
    agent = StandIn(world, tmp_path / "Script", "process", {})
    assert (problems(world, agent), agent.starts) == ({}, [])


@pytest.mark.parametrize(
    ("command", "args", "script"),
    [
        (sys.executable, ["agent.py", "out.py"], "agent.py"),
        (sys.executable, ["-X", "utf8", "-u", "agent.py"], "agent.py"),
        ("sh", ["start"], "start"),
        ("env", ["RULES=a.py", "python", "agent.py"], "agent.py"),
        (sys.executable, ["-m", "agent", "out.py"], None),
        ("sh", ["-ec", "cd elsewhere && ./start.sh"], None),
        ("touch", ["out.py"], None),
    ],
)
def test_the_test_looks_for_the_script(world, tmp_path, command, args, script):
    config = {"command": command, "args": args, "cwd": str(tmp_path)}
    agent = world.hire("Ada", adapter_type="process", adapter_config=config)
    if script:
        assert problems(world, agent) == {"script_missing": f"The script {tmp_path / script} does not exist."}
        (tmp_path / script).touch()
    assert problems(world, agent) == {}


def test_the_test_says_when_a_queue_has_no_worker(world, settings, answering_worker):
    def warnings(agent):
        checks = ok(world.board.post(f"/agents/{agent.id}/test"))["checks"]
        return " ".join(check["message"] for check in checks if check["code"] == "no_worker")

    broker().delete(*map(SERVED_KEY.format, ("", "gpu")))
    pinned, external = world.hire("Ada", worker_queue="gpu"), world.hire("Bo", adapter_type="external")
    assert ("No worker" in warnings(world.backend), warnings(external)) == (True, "")
    mark_queues_served()
    assert (warnings(world.backend), "paperclip worker --queue gpu" in warnings(pinned)) == ("", True)
    settings.WORKER_QUEUES = ["gpu"]
    mark_queues_served()
    assert warnings(pinned) == ""
    assert answering_worker == ["paperclip", "pinned.gpu"]
    assert 0 < broker().ttl(SERVED_KEY.format("gpu")) <= SERVED_FOR_SEC


def test_the_agents_page_has_a_test_button(world, hire):
    missing, sound = hire(command="no-such-cli"), hire("Script", "process")
    pages = [Member(world.user).submit(f"/ACME/agents/{one.id}", do="test_agent").text for one in (missing, sound)]
    assert "“no-such-cli” was not found" in pages[0]
    assert "Nothing is missing" in pages[1]


def test_only_its_own_board_tests_an_agent(world, other_world, ada):
    assert refused(world.run(world.ceo).post(f"/agents/{ada.id}/test")) == (403, "board_only")
    assert refused(other_world.board.post(f"/agents/{ada.id}/test")) == (404, "not_found")


@pytest.mark.parametrize("config", [{"model": "--yolo"}, {"baseUrl": "file:///x"}, {"baseUrl": "http://me:key@host"}])
def test_settings_that_would_change_the_command_line_are_refused(world, ada, config):
    assert refused(world.board.patch(f"/agents/{ada.id}", adapterConfig=config)) == (400, "validation_error")


@pytest.mark.parametrize("name", CLI_ADAPTERS)
def test_every_setting_explains_itself(name):
    assert [key for key, field in BUILT_IN[name].Config().fields.items() if not field.help_text] == []


def test_another_package_adds_an_adapter_and_a_broken_one_is_left_out(tmp_path, monkeypatch, caplog):
    (tmp_path / "pigeon_post.py").write_text(
        "from paperclip.adapters.base import Adapter\nclass Pigeon(Adapter):\n    label = 'Pigeon'\n"
    )
    (package := tmp_path / "pigeon_post-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: pigeon-post\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[paperclip.adapters]\npigeon = pigeon_post:Pigeon\nprocess = pigeon_post:Pigeon\nlost = pigeon_post:Lost\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert {name: adapter.label for name, adapter in load_plugin_adapters().items()} == {"pigeon": "Pigeon"}
    assert "“lost”" in caplog.text
