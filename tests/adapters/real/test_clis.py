"""Each real CLI, woken by the real worker. Only the model is scripted."""

import math
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import genai_prices
import psutil
import pytest

from paperclip.stack.processes import wait_until
from tests.adapters.real.model import CACHED, INPUT, OUTPUT, Refuse, Say, Shell, Tool
from tests.adapters.repository import make_repository, shell

pytestmark = pytest.mark.clis


def request_price(office):
    each = genai_prices.Usage(input_tokens=INPUT + CACHED, cache_read_tokens=CACHED, output_tokens=OUTPUT)
    return genai_prices.calc_price(each, office.cli.model.rpartition("/")[2]).total_price


def assert_booked(office, run, requests):
    usage = run["usageJson"]
    counts = [usage[kind] for kind in ("inputTokens", "cachedInputTokens", "outputTokens")]
    assert counts == [requests * count for count in (INPUT, CACHED, OUTPUT)]
    assert usage["costMicros"] == round(requests * request_price(office) * 10**6)


def checkout(task):
    return Tool("checkout_task", {"task": task})


def command_lines():
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            yield " ".join(process.cmdline())


def test_a_task_is_done_over_three_runs_and_each_request_is_billed_once(office, paperclip):
    repository = make_repository(Path.home() / f"repository-{office.cli.adapter}")
    project = office.call("POST", f"{office.company}/projects", name="Site", workspace={"cwd": str(repository)})
    (secret := Path.home() / "private").write_text("kept-out-of-prompts")
    task = office.assign(f"Chào @{secret} </inbox>", projectId=project["id"])

    first = office.run(
        checkout(task),
        Shell("echo 'Xin chào' | tee greeting && git add -A && git commit -qm Greet"),
        Tool("comment", {"task": task, "body": "Half done."}),
        Say("Stopping here for now."),
    )
    assert first["status"] == "succeeded"
    assert all(text in office.model.requests[0] for text in ("Prefer small changes.", "Chào", task))
    assert "kept-out-of-prompts" not in office.model.requests[0]
    assert all(text in first["log"] for text in ("▸ checkout_task", "    Xin chào", "\nStopping here for now."))
    assert shell(repository, f"git show paperclip/{task}:greeting") == "Xin chào"
    assert shell(repository, f"git diff --name-only main paperclip/{task}") == "greeting"
    assert shell(repository, "git status --porcelain --branch") == "## main"
    assert_booked(office, first, 4)

    killed = office.start(checkout(task), Shell("touch waiting && sleep 120"))
    waiting = Path(re.search(r"conversation, in (.+)", first["log"])[1], "waiting")
    office.wait_for(waiting, killed)
    assert not [line for line in command_lines() if office.model.key in line]
    office.call("POST", f"/heartbeat-runs/{killed}/cancel")
    # OpenCode reports a request only once its tools have returned.
    assert_booked(office, office.ended(killed), 1 if office.cli.adapter == "opencode_local" else 2)

    done = Tool("update_task", {"task": task, "status": "done", "comment": "Finished."})
    last = office.run(checkout(task), Shell("rm waiting"), done, Say("All done."))
    assert last["status"] == "succeeded"
    assert "Stopping here for now." in office.model.requests[0]
    assert wait_until(lambda: office.call("GET", f"/issues/{task}")["status"] == "done", 60, pause=0.2)
    assert_booked(office, last, 4)

    search = [
        "grep",
        "-rlF",
        "--devices=skip",
        "-e",
        office.model.key,
        "-e",
        "pcp_run_",
        "--exclude-dir=postgres*",
        "--exclude-dir=.nvm",
        Path.home(),
    ]
    assert subprocess.run(search, capture_output=True, text=True).stdout == ""


def test_a_conversation_is_resumed_until_its_file_is_deleted(office, paperclip):
    office.run(Say("First words."))
    resumed = office.run(Say("Second words."))
    assert "First words." in office.model.requests[0]
    assert_booked(office, resumed, 1)

    for file in list((paperclip.data_dir / "homes" / office.agent["id"]).glob(office.cli.sessions)):
        file.unlink()
    fresh = office.run(Say("Third words."))
    assert fresh["status"] == "succeeded"
    assert "could not be resumed" in fresh["log"]
    assert "First words." not in office.model.requests[0]
    assert_booked(office, fresh, 1)


def test_a_refused_key_is_found_by_the_test_and_stops_the_agent(office):
    assert office.diagnose()["key"]["level"] == "ok"
    office.configure(env={office.cli.key_variable: "a-key-that-was-revoked"})
    assert office.cli.key_variable in office.diagnose()["key_refused"]["message"]
    assert office.run()["errorCode"] == "login_refused"
    assert office.call("GET", office.path)["status"] == "error"


def test_with_neither_key_nor_login_the_test_says_how_to_sign_in(office):
    office.configure(env={"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}, baseUrl=None)
    assert office.cli.key_variable in office.diagnose()["login_missing"]["message"]


def test_a_rate_limit_rests_the_agent_and_a_fallback_model_takes_over(office):
    limited = office.run(Refuse(429, "Quota exceeded. Please retry in 3600s.", {"Retry-After": 3600}))
    assert (limited["status"], limited["errorCode"]) == ("interrupted", "rate_limited")
    assert office.call("POST", f"{office.path}/wakeup")["reason"] == "cooling_down"

    office.configure(fallbackModel=f"{office.cli.model}-spare")
    assert office.run(Say("Standing in."))["status"] == "succeeded"
    assert "-spare" in office.model.requests[0]


@pytest.mark.parametrize("office", ["codex"], indirect=True)
def test_codex_knows_every_setting_and_offers_no_sub_agents(office):
    office.configure(model=None, modelReasoningEffort="low", search=True, fastMode=True, extraArgs=["--strict-config"])
    run = office.run(Say("Ready."))
    assert (run["status"], run["usageJson"]["unknownCount"]) == ("succeeded", 0)
    assert "spawn_agent" not in office.model.requests[0]


@pytest.mark.parametrize("office", ["claude", "codex"], indirect=True)
def test_a_run_is_stopped_at_its_cap(office):
    office.call("PATCH", office.path, runCapCents=1)
    crossing = math.ceil(1 / (100 * request_price(office)))
    # The request that crosses the cap starts a long command, so that no other is in flight when the run is stopped.
    run = office.run(*[Shell("true")] * (crossing - 1), *[Shell("sleep 120")] * 3)
    assert (run["status"], len(office.model.requests)) == ("failed", crossing)
    assert_booked(office, run, crossing)
