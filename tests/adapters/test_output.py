"""Whatever a CLI prints, the run ends clearly and its log can be read."""

import json
import tracemalloc

import pytest

from paperclip.adapters.run_log import LOG_LIMIT
from tests.adapters.standin import init, prints, result, says, succeeds
from tests.world import ok


def tool_use(output):
    call = {"type": "tool_use", "name": "Bash", "input": {"command": "make test"}}
    returned = {"type": "tool_result", "content": output, "is_error": True}
    return {"type": "assistant", "message": {"content": [call]}}, {"type": "user", "message": {"content": [returned]}}


def test_the_log_is_a_transcript(ada):
    run = ada.run(prints(init(), says("I will test it."), *tool_use("1 failed\n2 passed"), result()))
    assert run["status"] == "succeeded"
    assert run["stdoutExcerpt"] == "I will test it.\n\n▸ Bash  make test\n    ✗ Failed\n    1 failed\n    2 passed\n\n"


def test_cutting_a_long_result_leaves_no_part_of_a_key(hire):
    ada = hire(env={"ANTHROPIC_API_KEY": "zzzzzzzzzzzz-planted-key"})
    run = ada.run(prints(init(), *tool_use("x" * 1990 + "zzzzzzzzzzzz-planted-key" + "y" * 50), result()))
    assert "more characters" in run["log"]
    assert "zzzz" not in run["log"]


def test_text_survives_a_split_character_a_nul_and_half_a_surrogate_pair(ada, world):
    line = json.dumps(says("Lỗi đăng nhập"), ensure_ascii=False).encode() + b"\n"
    cut = line.index("ỗ".encode()) + 1
    first, second = ("".join(f"\\{byte:03o}" for byte in part) for part in (line[:cut], line[cut:]))
    failure = prints(says("a\0b\ud800"), result(error="bad\0\udfff"))
    run = ada.run(f"printf '{first}'; sleep 0.1; printf '{second}'; printf '\\377\\000\\n'\n{failure}")
    assert "Lỗi đăng nhập" in run["log"]
    assert run["error"] == "bad\N{REPLACEMENT CHARACTER}?"
    ok(world.board.get("{C}/heartbeat-runs"))


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        ("exit 0", "no_output", "no answer"),
        (prints(init(), result()), "no_output", "no answer"),
        (prints("text", [], {"type": "assistant"}, {"type": "result"} | {"is_error": None}), "no_output", "no answer"),
        ("head -c 100000 /dev/zero | tr '\\0' '['; echo {", "no_output", "no answer"),
        (prints(init(), says()), "incomplete_output", "mid-answer"),
        (prints(init(), says(), result(error="Overloaded", status=529)), "provider_error", "Overloaded"),
        ("echo 'at main.js:429:401' >&2; exit 3", "adapter_failed", "code 3. at main.js"),
        (prints(init(servers=[{"name": "paperclip", "status": "failed"}]), then="sleep 60"), "provider_error", "MCP"),
    ],
    ids=["nothing", "no answer", "wrong shapes", "too deep", "cut short", "error with exit 0", "crash", "no tools"],
)
def test_a_run_with_no_proper_answer_fails(ada, script, code, words):
    run = ada.run(script)
    assert (run["status"], run["errorCode"]) == ("failed", code)
    assert words in run["error"]
    assert ada.agent.idle_runs == 1


def test_a_missing_command_says_how_to_install_it(hire):
    run = hire(command="no-such-cli").run()
    assert run["errorCode"] == "command_missing"
    assert "npm install -g @anthropic-ai/claude-code" in run["error"]


@pytest.mark.parametrize("size", ["40M", pytest.param("1G", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("flood", "note"),
    [
        ("yes | head -c {size}", "The log is cut here"),
        ("yes | head -c {size} >&2", "The log is cut here"),
        ("printf '{{'; head -c {size} /dev/zero; echo", "A line of over 4 MB was left out"),
    ],
    ids=["lines", "errors", "one line"],
)
def test_a_flood_is_cut_and_memory_stays_flat(ada, monkeypatch, size, flood, note):
    monkeypatch.setattr("paperclip.adapters.run_log.LOG_LIMIT", LOG_LIMIT // 8)
    ada.run(succeeds())  # imports are not the run's memory
    tracemalloc.start()
    try:
        run = ada.run(f"{flood.format(size=size)}\n{succeeds()}")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert run["status"] == "succeeded"
    assert note in run["log"]
    assert peak < 20 * 2**20
