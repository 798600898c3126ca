"""What a CLI agent gets of the user's login, and what the server does with the files in an agent's home."""

import json
import os
import time

import pytest

from paperclip.adapters.clis.session_files import Tail, find_files
from paperclip.adapters.confinement import home_of
from tests.adapters.standin import succeeds

pytestmark = pytest.mark.slow


def store(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))
    return file


def test_opencode_gets_the_login_of_its_own_provider_only(hire, tmp_path):
    logins = {"groq": {"type": "api", "key": "for-groq"}, "mistral": {"type": "api", "key": "for-mistral"}}
    file = store(tmp_path / "user/opencode/auth.json", logins)
    ada = hire(adapter="opencode_local", model="groq/llama", env={"XDG_DATA_HOME": str(tmp_path / "user")})
    script = 'echo "in ${XDG_DATA_HOME:-home}"; cat ~/.local/share/opencode/auth.json'
    log = ada.run(script)["log"]
    assert ("in home" in log, "for-groq" in log, "for-mistral" in log) == (True, True, False)

    file.unlink()
    assert "for-groq" not in ada.run(script)["log"]


def test_a_program_that_agents_can_change_never_renews_a_login(hire, tmp_path):
    login = {"accessToken": "old", "refreshToken": "once", "expiresAt": 1000}
    store(tmp_path / "user/.credentials.json", {"claudeAiOauth": login})
    ada = hire(env={"CLAUDE_CONFIG_DIR": str(tmp_path / "user")})
    ada.run(succeeds())  # from here on, the agent has been able to write its command
    assert "could not be renewed. Agents can change" in ada.run(succeeds())["log"]


def test_a_login_in_the_data_directory_is_not_lent(hire, settings):
    ada = hire(adapter="codex_local", env={"CODEX_HOME": str(settings.DATA_DIR / "homes/another/.codex")})
    assert "hidden from agents" in ada.run()["error"]


def test_geminis_settings_are_not_written_through_the_agents_link(hire, tmp_path):
    ada = hire(adapter="gemini_local", env={"GEMINI_API_KEY": "some-key"})
    (outside := tmp_path / "outside").mkdir()
    assert (
        "gemini-api-key" in ada.run(f"cat ~/.gemini/settings.json; rm -r ~/.gemini; ln -s {outside} ~/.gemini")["log"]
    )
    ada.run("true")
    assert list(outside.iterdir()) == []


def test_geminis_conversations_move_from_their_earlier_folder(hire, settings):
    ada = hire(adapter="gemini_local", env={"GEMINI_API_KEY": "some-key"})
    store((earlier := settings.DATA_DIR / "gemini" / str(ada.id)) / ".gemini/tmp/site/chats/one.jsonl", "Words")
    ada.run("true")
    assert (home_of(ada.agent) / ".gemini/tmp/site/chats/one.jsonl").read_text() == '"Words"'
    assert not earlier.exists()


def test_session_files_are_not_reached_through_links_and_a_pipe_does_not_block(settings, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "chat").write_text("private\n")
    (folder := settings.DATA_DIR / "homes" / str(time.time_ns()) / "own").mkdir(parents=True)
    (folder / "chat").write_text("own\n")
    (folder / "link").symlink_to(outside / "chat")
    (folder.parent / "linked").symlink_to(outside)
    os.mkfifo(folder / "pipe")

    found = find_files(folder.parent, "*/*")
    assert sorted(path.name for path in found) == ["chat", "link", "pipe"]
    assert [line for path in found for line in Tail(path, 0).new_lines()] == [b"own\n"]
