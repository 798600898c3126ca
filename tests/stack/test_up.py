"""Whole stacks, started as a user would."""

import os
import signal
import sys
from contextlib import ExitStack

import httpx
import psycopg
import pytest

from paperclip.stack.processes import wait_until
from tests.stack.instance import MANAGE, Instance, free_port, serving
from tests.stack.support import refusal

slow = pytest.mark.slow


def accepts_token(paperclip):
    with paperclip.client() as board:
        return board.get("/api/companies").status_code == 200


def test_up_serves_signs_in_and_stops_cleanly(tmp_path):
    for stray in ("tasks.py", "celery.py", "orjson.py", "granian.py"):
        (tmp_path / stray).write_text("raise SystemExit('a stray file was imported')")

    with Instance(tmp_path, data_dir=tmp_path / "my data", LANG="C", LC_ALL="C") as paperclip:
        paperclip.start()
        assert paperclip.is_healthy()
        assert accepts_token(paperclip)
        for link in (paperclip.sign_in_link, paperclip.credential("login")):
            assert link.startswith(f"{paperclip.url}/")
            assert httpx.get(link, timeout=30, trust_env=False).status_code in (200, 302)
        assert "already running" in refusal(paperclip.run("up", "--port", str(free_port())))

        assert paperclip.stop(signal.SIGINT) == 0
        assert "Warm shutdown" not in paperclip.output
        assert paperclip.processes() == []
        assert "Traceback" not in paperclip.output


@slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_database_outlasts_the_worker_and_nothing_is_left(paperclip, number):
    paperclip.start()
    worker, database = paperclip.find("roles.worker"), paperclip.find("postgres -D")
    worker.suspend()

    paperclip.process.send_signal(number)
    assert not wait_until(lambda: database not in paperclip.processes(), 3)
    assert wait_until(lambda: bool(paperclip.find("roles.web")) == (number == signal.SIGTERM), 15)
    assert database in paperclip.processes()
    worker.resume()

    assert wait_until(lambda: not paperclip.processes(), 30)


@slow
def test_a_start_straight_after_kill_9_keeps_the_data(paperclip):
    assert accepts_token(paperclip.start())

    paperclip.stop(signal.SIGKILL)

    assert accepts_token(paperclip.start())
    assert "migrations" not in paperclip.output


@slow
@pytest.mark.parametrize("moment", ["Creating the database", "Applying migrations"])
def test_an_interrupted_first_start_leaves_nothing_and_can_be_repeated(paperclip, moment):
    paperclip.launch("up", "--port", str(paperclip.port))
    paperclip.wait_for(moment)

    assert paperclip.stop(signal.SIGINT) == 0
    assert paperclip.processes() == []
    assert accepts_token(paperclip.start())


@slow
@pytest.mark.parametrize(
    "victim", ["roles.web", "roles.worker", "roles.beat", "postgres -D", "redis-server", "embedded_server postgres"]
)
def test_a_child_that_dies_is_started_again(paperclip, victim):
    dead = paperclip.start().find(victim)

    dead.kill()

    paperclip.wait_for("again", 30)
    assert wait_until(lambda: paperclip.find(victim) not in (None, dead), 30)
    assert wait_until(lambda: wakes_an_agent(paperclip), 60, pause=1), paperclip.output
    assert paperclip.stop() == 0
    assert paperclip.processes() == []


def wakes_an_agent(paperclip):
    """Whether a timer launches a process, which takes the API, the database, beat, Redis and the worker."""
    (folder := paperclip.scratch / "toucher").mkdir(exist_ok=True)
    woke = folder / "woke"
    agent = {
        "name": "Toucher",
        "adapterType": "process",
        "adapterConfig": {"command": "touch", "args": [str(woke)], "writePaths": [str(folder)]},
        "runtimeConfig": {"heartbeat": {"intervalSec": 1, "proactive": True, "wakeOnDemand": False}},
    }
    try:
        with paperclip.client() as board:
            company = board.post("/api/companies", json={"name": "Acme"}).raise_for_status().json()
            board.post(f"/api/companies/{company['id']}/agents", json=agent).raise_for_status()
    except httpx.HTTPError:
        return False
    return wait_until(woke.exists, 20)


@slow
def test_restarts_back_off(paperclip):
    paperclip.start()
    dead = None
    for delay in ("0.5", "1", "2"):
        assert wait_until(lambda dead=dead: paperclip.find("roles.beat") not in (None, dead), 60)
        dead = paperclip.find("roles.beat")
        dead.kill()
        paperclip.wait_for(f"Celery beat was killed by signal 9; starting it again in {delay} s")


@slow
def test_only_a_wildcard_host_answers_to_any_name(paperclip):
    def status():
        elsewhere = {"Host": "box.test"}
        return httpx.get(f"{paperclip.url}/api/health", headers=elsewhere, timeout=30, trust_env=False).status_code

    paperclip.start()
    assert status() == 400
    paperclip.stop()

    paperclip.start("--host", "0.0.0.0")
    assert status() == 200
    assert paperclip.sign_in_link.startswith(paperclip.url)


@slow
def test_token_from_another_shell_follows_up_to_an_external_database(paperclip):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as database:
        database.execute("CREATE DATABASE external")
    url = os.environ["DATABASE_URL"].replace("/paperclip?", "/external?")

    with serving(paperclip.scratch, DATABASE_URL=url) as server:
        server.token = paperclip.token
        assert accepts_token(server)

    assert not (paperclip.data_dir / "postgres").exists()
    assert "external" not in (paperclip.data_dir / "run/server.json").read_text()
    assert paperclip.credential("login").startswith(server.url)


@slow
def test_the_three_roles_make_a_whole(paperclip):
    with ExitStack() as stack:
        paperclip.launch("web", "--port", str(paperclip.port))
        paperclip.wait_for("has started")
        for role in ("worker", "beat"):
            stack.enter_context(Instance(paperclip.scratch)).launch(role)

        assert wait_until(paperclip.is_healthy, 60, pause=0.2)
        assert paperclip.credential("login").startswith(paperclip.url)

    assert paperclip.stop() == 0
    assert paperclip.processes() == []


@slow
def test_runserver_serves_the_same_database(paperclip):
    assert paperclip.token

    paperclip.launch("runserver", str(paperclip.port), program=(sys.executable, "-u", MANAGE))
    paperclip.wait_for("Quit the server")

    assert accepts_token(paperclip)
    paperclip.stop()
    assert wait_until(lambda: not paperclip.processes(), 20)


@slow
def test_the_demo_keeps_out_of_the_users_own_database(tmp_path):
    with serving(tmp_path, demo=True, DATABASE_URL=f"postgres://127.0.0.1:{free_port()}/mine") as demo:
        with demo.client() as board:
            assert len(board.get("/api/companies").json()) == 1
        assert demo.credential("login").startswith(demo.url)

    assert not (demo.data_dir / "postgres").exists()
