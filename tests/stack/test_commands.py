"""Commands that start no web server, or refuse to."""

import os
import socket
import sys

import psycopg
import pytest

from tests.stack.instance import free_port
from tests.stack.support import refusal


def up(paperclip, *options, **environment):
    return paperclip.run("up", "--port", str(paperclip.port), *options, **environment)


def test_a_taken_port_is_refused_even_if_its_owner_would_share_it(paperclip):
    with socket.create_server(("127.0.0.1", paperclip.port), reuse_port=True):
        assert f"Port {paperclip.port} is already in use" in refusal(up(paperclip))


def test_a_malformed_host_is_refused(paperclip):
    assert "Cannot listen on a..b" in refusal(up(paperclip, "--host", "a..b"))


def test_a_bad_thread_count_is_refused(paperclip):
    assert "PAPERCLIP_WEB_THREADS must be" in refusal(up(paperclip, PAPERCLIP_WEB_THREADS="many"))


def test_a_file_is_no_data_directory(paperclip):
    paperclip.data_dir.touch()

    assert "as the data directory" in refusal(up(paperclip))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_another_users_data_alone(paperclip):
    (paperclip.data_dir / "run").mkdir(parents=True)
    os.chown(paperclip.data_dir / "run", 1000, 1000)

    assert "belongs to another user" in refusal(paperclip.run("token"))
    assert [path.name for path in paperclip.data_dir.iterdir()] == ["run"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgres://me:hunter2@127.0.0.1:{port}/x", "Connection refused"),
        ("postgres://me:hunter2@127.0.0.1:port/x", "not a valid URL"),
        ("sqlite:///x", "PostgreSQL only"),
    ],
)
def test_an_unusable_database_is_refused_without_its_password(paperclip, url, cause):
    sentence = refusal(up(paperclip, DATABASE_URL=url.format(port=free_port())))

    assert cause in sentence
    assert "hunter2" not in sentence


def test_a_database_that_is_not_utf8_is_refused(paperclip):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as database:
        database.execute("CREATE DATABASE ascii TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C'")

    result = up(paperclip, DATABASE_URL=os.environ["DATABASE_URL"].replace("/paperclip?", "/ascii?"))

    assert "encoded as SQL_ASCII" in refusal(result)


def test_an_unreachable_redis_is_refused(paperclip):
    assert "REDIS_URL" in refusal(up(paperclip, REDIS_URL=f"redis://127.0.0.1:{free_port()}"))


def test_the_openai_agents_name_clash_is_explained(paperclip):
    record = paperclip.scratch / "site/openai_agents-0.30.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: openai-agents\nVersion: 0.30.0\n")

    assert "openai-agents" in refusal(up(paperclip, PYTHONPATH=str(record.parent)))
    assert "openai-agents" in refusal(paperclip.manage("check", PYTHONPATH=str(record.parent)))


def test_the_supervisor_loads_no_framework(paperclip):
    code = "import sys, paperclip.cli; print({'django', 'celery', 'psycopg', 'rattler'} & set(sys.modules))"

    assert paperclip.run(program=(sys.executable, "-c", code)).stdout == "set()\n"


def test_a_request_to_stop_is_obeyed_even_if_it_comes_during_a_fork(paperclip):
    code = """if True:
        import os, signal
        from paperclip.stack import processes
        processes.exit_on_signals(7)
        os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGTERM))
        processes.run(["sleep", "20"])
    """

    result = paperclip.run(program=(sys.executable, "-c", code))

    assert (result.returncode, result.stderr) == (7, "")


@pytest.mark.slow
def test_commands_share_one_database_and_secret_with_no_server_running(paperclip):
    assert paperclip.manage("migrate").returncode == 0
    assert paperclip.manage("createsuperuser", "--noinput", "--username=ada", "--email=a@a.test").returncode == 0
    secret = (paperclip.data_dir / "secret-key").read_text()

    assert paperclip.credential("login").startswith("http://127.0.0.1:3100/")
    assert paperclip.token.startswith("pcp_board_")
    code = "from django.conf import settings as s; print(BoardToken.objects.get().user, s.SECRET_KEY)"
    assert paperclip.manage("shell", "-v0", "-c", code).stdout == f"ada {secret}\n"
    assert paperclip.manage("shell", "-v0", "-c", code, PAPERCLIP_SECRET_KEY="mine").stdout == "ada mine\n"
    assert paperclip.processes() == []
