"""Finding a PostgreSQL that lets an agent in with no password."""

import subprocess

import psycopg
import pytest

from paperclip.sandbox import exposure
from paperclip.stack.datadir import DataDir
from paperclip.stack.postgres import ACCESS_RULES, Postgres, as_options
from paperclip.stack.processes import wait_until
from tests.stack.instance import free_port


def find(reaches_sockets):
    return exposure.remembered_exposure.__wrapped__(reaches_sockets, 0)


def test_the_embedded_services_are_closed():
    assert find(True) == ""


@pytest.mark.slow
def test_a_database_that_asks_for_no_password_is_found(tmp_path, settings, monkeypatch):
    (data := DataDir(tmp_path / "data")).create()
    server, settings.DATA_DIR = Postgres(data), data.path

    with server.use():
        monkeypatch.setitem(settings.DATABASES["default"], "HOST", str(server.socket_path().parent))
        monkeypatch.setitem(settings.DATABASES["default"], "NAME", "paperclip")
        assert find(True) == ""
        (server.directory / ACCESS_RULES).write_text("local all all trust\n")
        with psycopg.connect(server.url()) as database:
            database.execute("SELECT pg_reload_conf()")

        assert wait_until(lambda: "Stop every Paperclip command" in find(True), 10)
        assert find(False) == ""


@pytest.mark.slow
def test_a_database_that_is_used_by_its_socket_is_tried_on_tcp_too(tmp_path_factory, settings, monkeypatch):
    (data := DataDir(tmp_path_factory.mktemp("db"))).create()
    server, port = Postgres(data), str(free_port())
    with server.use():
        pass
    (server.directory / ACCESS_RULES).write_text("local all all scram-sha-256\nhost all all 127.0.0.1/32 trust\n")
    command = [*server.command(), *as_options({"listen_addresses": "127.0.0.1", "port": port})]
    own = {"HOST": str(server.directory), "PORT": port, "NAME": "paperclip", "PASSWORD": server.password()}
    for name, value in own.items():
        monkeypatch.setitem(settings.DATABASES["default"], name, value)

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **server.process_options()) as process:
        try:
            assert wait_until(lambda: "PostgreSQL at 127.0.0.1 asks for no password" in find(False), 30)
        finally:
            process.send_signal(server.stop_signal)
