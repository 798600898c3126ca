import json

from paperclip.adapters import run_log
from tests.world import ok


def test_slices_of_any_size_add_up_to_the_log(world):
    run = world.run(world.backend).run
    log = run_log.RunLog(run)
    for text in ("Lỗi ", "đăng\0", " nhập"):
        log.write("stdout", text)
        log.flush()
    for size in (1, 7, 1000):
        content, offset = "", 0
        while offset is not None:
            part = ok(world.board.get(f"/heartbeat-runs/{run.id}/log?offset={offset}&limitBytes={size}"))
            content, offset = content + part["content"], part["nextOffset"]
        assert "".join(json.loads(line)["chunk"] for line in content.splitlines()) == "Lỗi đăng\0 nhập"


def test_a_log_is_cut_at_its_limit_but_keeps_its_last_output(world, monkeypatch):
    monkeypatch.setattr(run_log, "LOG_LIMIT", 10_000)
    log = run_log.RunLog(world.run(world.backend).run)
    for number in range(1000):
        log.write("stdout", f"{number:100}\n")
    log.flush()
    assert run_log.log_size(log.run) < 10_500
    assert "The log is cut here" in list(run_log.log_entries(log.run))[-1]["chunk"]
    assert log.excerpt("stdout").endswith(" 999\n")
