"""A PostgreSQL that an older release has left running with no password."""

import psycopg
import pytest

from paperclip.sandbox import exposure
from paperclip.stack.datadir import DataDir
from paperclip.stack.postgres import ACCESS_RULES, Postgres
from paperclip.stack.processes import wait_until


def test_the_embedded_services_are_closed():
    assert exposure.find_exposure(reaches_sockets=True) == ""


@pytest.mark.slow
def test_a_database_that_asks_for_no_password_is_found(tmp_path, settings, monkeypatch):
    (data := DataDir(tmp_path / "data")).create()
    server, settings.DATA_DIR = Postgres(data), data.path

    def find(reaches_sockets):
        return exposure.remembered_exposure.__wrapped__(reaches_sockets, 0)

    with server.use():
        monkeypatch.setitem(settings.DATABASES["default"], "HOST", str(server.socket_path().parent))
        monkeypatch.setitem(settings.DATABASES["default"], "NAME", "paperclip")
        assert find(True) == ""
        (server.directory / ACCESS_RULES).write_text("local all all trust\n")
        with psycopg.connect(server.url()) as database:
            database.execute("SELECT pg_reload_conf()")

        assert wait_until(lambda: "Stop every Paperclip command" in find(True), 10)
        assert find(False) == ""
