import json
import os

import pytest

from paperclip.stack.processes import wait_until
from tests.maintenance.support import output, populate, report
from tests.stack.instance import Instance, free_port
from tests.stack.support import refusal


def test_each_failure_shows_its_cause_and_the_other_checks_go_on(paperclip):
    paperclip.data_dir.mkdir()
    (paperclip.data_dir / "files").touch()

    result = paperclip.run(
        "doctor",
        DATABASE_URL=f"postgres://me:hunter2@127.0.0.1:{free_port()}/x",
        REDIS_URL=f"redis://:hunter2@127.0.0.1:{free_port()}",
        PAPERCLIP_API_URL=paperclip.url,
    )

    found = report(result)
    for name in ("database", "broker", "web"):
        assert found[name][0] == "error"
        assert "Connection refused" in found[name][1]
    assert "is not a directory" in found["storage"][1]
    assert [found[name][0] for name in ("disk", "migrations", "worker")] == ["ok", "skipped", "skipped"]
    assert (result.returncode, "hunter2" in result.stdout) == (1, False)


def test_an_embedded_database_that_will_not_start_is_a_finding(paperclip):
    (paperclip.data_dir / "postgres").mkdir(parents=True)

    found = report(paperclip.run("doctor", REDIS_URL=os.environ["REDIS_URL"]))

    assert "PostgreSQL did not start (postgres: could not access" in found["database"][1]
    assert (found["database"][0], found["broker"][0]) == ("error", "ok")


@pytest.mark.slow
def test_on_a_running_server_that_logs_json(tmp_path):
    with Instance(tmp_path, PAPERCLIP_LOG_FORMAT="json", PAPERCLIP_LOG_LEVEL="info") as paperclip:
        populate(paperclip.already_migrated())
        paperclip.launch("up", "--port", str(paperclip.port))
        paperclip.wait_for("is running at")

        found = report(paperclip.run("doctor"))
        assert {found[name][0] for name in ("worker", "beat", "web", "keys", "attachments")} == {"ok"}, found
        output(paperclip.run("backup", "live.zip"))
        assert "stop it first" in refusal(paperclip.run("restore", "--replace", "live.zip"))

        with paperclip.client() as board:
            (company,) = board.get("/api/companies").json()
            agent = {"name": "Zed", "adapterType": "process", "adapterConfig": {"command": "no-such-program"}}
            board.post(f"/api/companies/{company['id']}/agents", json=agent).raise_for_status()
        next(paperclip.data_dir.glob("files/*/*")).unlink()
        (beat := paperclip.find("roles.beat")).suspend()
        try:
            assert wait_until(lambda: not paperclip.is_healthy(), 60, pause=0.5)
            found = report(paperclip.run("doctor", PAPERCLIP_ENCRYPTION_KEY="another"))
        finally:
            beat.resume()
        assert found["worker"][0] == "ok"
        assert {found[name][0] for name in ("beat", "web", "keys", "attachments", "agents")} == {"error"}, found
        assert "no-such-program" in found["agents"][1]

    records = [json.loads(line) for line in paperclip.output.splitlines()]
    assert {"paperclip", "celery.beat", "celery.app.trace"} <= {record["logger"] for record in records}
    assert "/login/" not in paperclip.output
