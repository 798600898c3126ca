from pathlib import Path

import pytest

from paperclip.sandbox.environment import INHERITED
from paperclip.sandbox.toolchains import toolchain_variables
from tests.end_to_end.company import eventually, moment, python
from tests.end_to_end.stubborn import alive, start_stubborn_agent

GRACE_SEC = 1


def cancel_and_wake(company, agent):
    company.post(f"/heartbeat-runs/{company.runs()[0]['id']}/cancel")
    company.post(f"/agents/{agent['id']}/wakeup")


def pause_and_resume(company, agent):
    company.post(f"/agents/{agent['id']}/pause")
    company.post(f"/agents/{agent['id']}/resume")


@pytest.mark.parametrize("stop_and_restart", [cancel_and_wake, pause_and_resume])
def test_the_whole_process_tree_is_gone_before_the_next_run(company, stop_and_restart):
    agent, task, tree = start_stubborn_agent(company, graceSec=GRACE_SEC)

    stop_and_restart(company, agent)

    stopped, following = company.wait_for_runs(2)
    assert (stopped["status"], following["status"]) == ("cancelled", "succeeded"), company.output(following, "stderr")
    assert moment(following["startedAt"]) - moment(stopped["finishedAt"]) >= GRACE_SEC
    assert alive(tree) == []
    assert company.read(task)["status"] == "done"


def test_a_run_that_exits_takes_its_background_processes_with_it(company):
    _, _, (main, *descendants) = start_stubborn_agent(company, graceSec=GRACE_SEC)

    main.kill()

    [run] = company.wait_for_runs(1)
    assert (run["status"], run["signal"], run["error"]) == ("failed", "SIGKILL", "It was killed by SIGKILL.")
    eventually(lambda: alive(descendants), lambda left: not left, seconds=5)


def test_a_run_past_its_timeout_is_asked_to_stop(company):
    run, _ = company.run_once({"command": "sleep", "args": ["120"], "timeoutSec": 1})

    assert (run["status"], run["errorCode"], run["signal"]) == ("timed_out", "timeout", "SIGTERM")
    assert moment(run["finishedAt"]) - moment(run["startedAt"]) >= 1


def test_a_crash_frees_the_task_and_the_next_run_is_told(company):
    crashes_once = python("""
        task = take_task()
        last_run = call("GET", f"/issues/{task['id']}/heartbeat-context")["lastRun"]
        if last_run is None:
            raise MemoryError("out of tokens")
        finish(task, f"Last time: {last_run['error']}")
    """)
    run, task = company.run_once(crashes_once)
    assert (run["status"], run["errorCode"], run["exitCode"]) == ("failed", "adapter_failed", 1)
    assert "MemoryError: out of tokens" in company.output(run, "stderr")

    company.post(f"/agents/{run['agentId']}/wakeup")  # spares the back-off

    company.wait_for_status(task, "done")
    assert company.comments(task)[-1]["body"] == "Last time: It exited with code 1."


def test_a_missing_command_is_named_and_the_task_is_untouched(company):
    run, task = company.run_once({"command": "no-such-agent"})

    assert (run["status"], run["errorCode"]) == ("failed", "launch_failed")
    assert "No such file or directory: no-such-agent" in run["error"]
    assert company.read(task)["status"] == "todo"


def test_a_silent_run_gets_a_system_comment_with_its_last_output(company):
    run, task = company.run_once(python("take_task(); print('early ' * 1000); print('I got as far as the form')"))

    assert (run["status"], run["silent"]) == ("succeeded", True)
    report = company.comments(task)[0]
    assert report["authorType"] == "system"
    assert "left no comment" in report["body"]
    assert report["body"].endswith("I got as far as the form")
    assert company.read(task)["status"] == "in_progress"


def test_an_agent_sees_only_the_allowlisted_environment(paperclip, company):
    run, task = company.run_once({"command": "env", "args": ["-0"], "env": {"GREETING": "xin chào"}})

    output = company.output(run)
    seen = dict(entry.split("=", 1) for entry in output.split("\0") if entry)
    given = {name: value for name, value in seen.items() if name not in (*INHERITED, *toolchain_variables(), "PWD")}
    token, scratch = given.pop("PAPERCLIP_API_KEY"), given.pop("PAPERCLIP_SCRATCH_DIR")
    assert given == {
        "GREETING": "xin chào",
        "PAPERCLIP_API_URL": paperclip.url,
        "PAPERCLIP_AGENT_ID": run["agentId"],
        "PAPERCLIP_COMPANY_ID": company.id,
        "PAPERCLIP_RUN_ID": run["id"],
        "PAPERCLIP_TASK_ID": task["id"],
        "PAPERCLIP_WAKE_REASON": "issue_assigned",
        "GIT_AUTHOR_NAME": "Agent",
        "GIT_COMMITTER_NAME": "Agent",
        "GIT_AUTHOR_EMAIL": "agent@paperclip.invalid",
        "GIT_COMMITTER_EMAIL": "agent@paperclip.invalid",
    }
    assert (seen["HOME"], seen["TMPDIR"]) == (str(paperclip.data_dir / "homes" / run["agentId"]), scratch)
    server = paperclip.find("roles.worker").environ()
    for name in ("DATABASE_URL", "REDIS_URL", "PAPERCLIP_SECRET_KEY", "SERVER_ONLY"):
        assert name not in seen
        assert server[name] not in output
    assert not Path(scratch).exists()
    assert company.client.get("/api/agents/me", headers={"Authorization": f"Bearer {token}"}).status_code == 401


def test_text_split_inside_a_character_and_nul_survive_the_log(company):
    text = "Lỗi đăng nhập\0đã được sửa"
    # It goes on only once the server has logged the first part, which ends inside “ỗ”.
    splits_a_character = python(f"""
        take_task()
        data = {text.encode()!r}
        os.write(1, data[:2])
        while not call("GET", f"/heartbeat-runs/{{os.environ['PAPERCLIP_RUN_ID']}}/log")["content"]:
            time.sleep(0.1)
        os.write(1, data[2:])
    """)
    run, task = company.run_once(splits_a_character)

    assert run["status"] == "succeeded"
    assert company.log(run, slice_bytes=7) == ["L", text[1:]]
    printable = text.replace("\0", "\N{REPLACEMENT CHARACTER}")
    assert company.get(f"/heartbeat-runs/{run['id']}")["stdoutExcerpt"] == printable
    assert company.comments(task)[0]["body"].endswith(printable)
