"""The user's own logins, and other ways to a provider, against a stand-in for the provider's real hosts."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from paperclip.stack.processes import wait_until
from tests.adapters.real.model import Say, Shell
from tests.adapters.real.office import all_hired, hired
from tests.adapters.real.provider import Provider

pytestmark = pytest.mark.clis
FILES = {
    "claude": ".claude/.credentials.json",
    "codex": ".codex/auth.json",
    "gemini": ".gemini/oauth_creds.json",
    "opencode": ".local/share/opencode/auth.json",
}
OWN_COMMANDS = {
    "claude": "claude --print Hello",
    "codex": "codex exec --skip-git-repo-check Hello",
    "opencode": "npm_config_offline=true opencode run --title Hello --model openai/gpt-5.5 Hello",
}


@pytest.fixture
def provider(tmp_path, search_path):
    with Provider(tmp_path) as provider:
        yield provider


def sign_in(name, provider, home, seconds):
    """Store a login that lasts that long, as the CLI does."""
    provider.sign_in(seconds)
    access, refresh, expiry = provider.key, provider.refresh_token, int(provider.expires_at * 1000)
    claude = {"accessToken": access, "refreshToken": refresh, "expiresAt": expiry}
    codex = {"id_token": access, "access_token": access, "refresh_token": refresh, "account_id": "account"}
    logins = {
        "claude": {"claudeAiOauth": claude | {"scopes": ["user:inference", "user:profile"]}},
        "codex": {"auth_mode": "chatgpt", "tokens": codex, "last_refresh": time.strftime("%Y-%m-%dT%H:%M:%SZ")},
        "gemini": {"access_token": access, "refresh_token": refresh, "expiry_date": expiry},
        "opencode": {"openai": {"type": "oauth", "access": access, "refresh": refresh, "expires": expiry}},
    }
    (file := home / FILES[name]).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(logins[name]))
    return file


@pytest.mark.parametrize("name", OWN_COMMANDS)
def test_a_login_is_renewed_during_three_runs_and_the_user_stays_signed_in(paperclip, search_path, provider, name):
    file = sign_in(name, provider, Path.home(), 3600)
    (conversation := file.with_name("history.jsonl")).write_text("the user's words")
    copies = f"{paperclip.data_dir}/logins/*/{file.name}"
    peek = f"cat {file} {conversation} {copies} >seen; touch {file.parent}/planted; mv seen waiting"
    with all_hired(paperclip, [name] * 3, provider) as offices:
        for office in offices:
            model = "openai/gpt-5.5" if name == "opencode" else office.cli.model
            office.configure(baseUrl=None, env=provider.variables, model=model)
        provider.play(*[Shell(f"{peek}; until [ -e go ]; do sleep 0.1; done")] * 3, *[Say("Signed in.")] * 4)
        runs = [office.call("POST", f"{office.path}/wakeup")["id"] for office in offices]
        folders = [paperclip.data_dir / "workspaces" / office.agent["id"] for office in offices]
        for office, run_id, folder in zip(offices, runs, folders, strict=True):
            office.wait_for(folder / "waiting", run_id)
        seen = (folders[0] / "waiting").read_text()
        assert (provider.key in seen, provider.refresh_token in seen, "words" in seen) == (True, False, False)
        assert not file.with_name("planted").exists()

        sign_in(name, provider, Path.home(), 200)
        assert wait_until(lambda: provider.spent and provider.refresh_token in file.read_text(), 60)
        for folder in folders:
            (folder / "go").touch()
        for office, run_id in zip(offices, runs, strict=True):
            run = office.ended(run_id)
            assert (run["status"], "Signed in." in run["log"]) == ("succeeded", True)
            assert [refusal for refusal in run["refusals"] if not refusal["setting"].endswith("Paths")] == []
            assert bool(run["usageJson"]["coveredCount"]) == (name != "opencode")

    env = {"HOME": str(Path.home()), "PATH": search_path, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    options = {"env": env | provider.variables, "cwd": folders[0], "stdin": subprocess.DEVNULL, "timeout": 120}
    assert "Signed in." in subprocess.check_output(OWN_COMMANDS[name], shell=True, text=True, **options)
    assert (len(provider.spent), provider.refresh_token in file.read_text()) == (1, True)
    file.unlink()


@pytest.mark.parametrize(
    ("name", "variable", "folder"),
    [("claude", "CLAUDE_CONFIG_DIR", ".claude"), ("codex", "CODEX_HOME", ".codex"), ("gemini", "HOME", "")],
)
def test_a_variable_chooses_another_login_which_has_expired(paperclip, provider, name, variable, folder):
    home = Path.home() / f"second-{name}"
    with hired(paperclip, name, provider) as office:
        office.configure(baseUrl=None, env=provider.variables | {variable: str(home / folder)})
        sign_in(name, provider, home, -60)
        run = office.run(Say("Signed in."))
        assert (run["status"], run["refusals"], len(provider.spent)) == ("succeeded", [], 1)
        assert office.diagnose()["login"]["level"] == "ok"
        (home / FILES[name]).unlink()
        assert office.run()["errorCode"] == "login_refused"


@pytest.mark.parametrize(
    ("name", "variables", "host"),
    [
        ("claude", {"CLAUDE_CODE_USE_VERTEX": "1", "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1"}, "us-east5-aiplatform"),
        ("claude", {}, "api.anthropic.com"),
        ("codex", {"OPENAI_API_KEY": "{key}"}, "api.openai.com"),
        ("gemini", {"GEMINI_API_KEY": "{key}"}, "generativelanguage"),
        ("gemini", {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GOOGLE_API_KEY": "{key}"}, "aiplatform"),
    ],
    ids=["claude-vertex", "claude-helper", "codex", "gemini", "gemini-vertex"],
)
def test_the_provider_is_reached_through_the_users_proxy(paperclip, provider, name, variables, host):
    env = {variable: value.format(key=provider.key) for variable, value in variables.items()}
    if "CLAUDE_CODE_USE_VERTEX" in env:
        env |= {"ANTHROPIC_VERTEX_PROJECT_ID": "site", "ANTHROPIC_CUSTOM_HEADERS": f"X-Key: {provider.key}"}
    with hired(paperclip, name, provider) as office:
        office.configure(
            baseUrl=None, env=provider.variables | env, apiKeyHelper=None if env else f"echo {provider.key}"
        )
        assert [check for check in office.diagnose().values() if check["level"] == "error"] == []
        run = office.run(Say("Reached."))
    assert (run["status"], run["refusals"], run["usageJson"]["coveredCount"]) == ("succeeded", [], 0)
    assert [reached.startswith(host) for reached in provider.hosts] == [True]


def test_claude_reaches_bedrock(paperclip, provider):
    """The stand-in does not speak Bedrock's protocol, so the run fails after it has arrived."""
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": provider.key}
    with hired(paperclip, "claude", provider) as office:
        office.configure(baseUrl=None, env=provider.variables | env)
        assert office.diagnose()["key_untested"]["level"] == "warning"
        assert office.run()["refusals"] == []
    assert "bedrock-runtime.eu-west-1.amazonaws.com" in provider.hosts
