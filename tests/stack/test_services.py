import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import redis

from paperclip.stack.datadir import DataDir, socket_alias
from paperclip.stack.postgres import ACCESS_RULES, SERVER_ID, run_as
from paperclip.stack.processes import wait_until
from tests.stack.instance import Instance, free_port
from tests.stack.support import HOLD, QUERY, refusal, script


def test_embedded_postgres_is_durable_private_and_speaks_unicode():
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        settings = dict(database.execute("SELECT name, setting FROM pg_settings"))
        assert database.execute("SELECT upper('lỗi')").fetchone() == ("LỖI",)

    expected = {"server_encoding": "UTF8", "fsync": "on", "jit": "off", "listen_addresses": ""}
    assert settings.items() >= expected.items()


def test_embedded_redis_keeps_nothing_and_evicts_nothing():
    with redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True) as client:
        settings = client.config_get("*")

    expected = {"port": "0", "save": "", "appendonly": "no", "maxmemory-policy": "noeviction"}
    assert settings.items() >= expected.items()


def without_password(url):
    return re.sub("//(paperclip)?[^@]*@", lambda login: "//paperclip@" if login[1] else "//", url)


def test_both_services_ask_for_a_password_that_is_on_no_command_line():
    with pytest.raises(psycopg.OperationalError, match="no password supplied"):
        psycopg.connect(without_password(os.environ["DATABASE_URL"]))
    with (
        redis.Redis.from_url(without_password(os.environ["REDIS_URL"])) as client,
        pytest.raises(redis.AuthenticationError),
    ):
        client.ping()

    data_dir = DataDir.from_environment().path
    words = " ".join(word for one in Instance(data_dir, data_dir=data_dir).processes() for word in one.cmdline())
    assert "postgres -D" in words
    assert not [name for name in ("postgres", "redis") if (data_dir / f"{name}-password").read_text() in words]


@pytest.mark.parametrize("lost", ["postgres-password", f"postgres/{ACCESS_RULES}"])
def test_the_password_is_set_again_when_it_is_lost_or_was_never_asked_for(paperclip, lost):
    paperclip.run(program=QUERY)
    (paperclip.data_dir / lost).unlink()

    assert paperclip.run(program=QUERY).stdout == "2 True\n"


@pytest.fixture
def second(paperclip):
    with Instance(paperclip.scratch) as instance:
        yield instance


def hold(instance):
    instance.launch(program=HOLD)
    instance.wait_for("holding")


def test_services_outlive_the_command_that_started_them_and_stop_with_the_last(paperclip, second):
    hold(paperclip)
    server = paperclip.find("postgres -D")
    hold(second)

    paperclip.stop()
    assert second.run(program=QUERY).stdout == "1 True\n"
    assert second.find("postgres -D") == server

    second.stop()
    assert second.processes() == []


def test_services_stop_when_their_only_user_is_killed(paperclip):
    hold(paperclip)

    paperclip.stop(signal.SIGKILL)

    assert wait_until(lambda: not paperclip.processes(), 20)


def test_commands_that_start_at_once_share_one_database(paperclip):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: paperclip.run(program=QUERY), range(4)))

    assert sorted(result.stdout for result in results) == [f"{n} True\n" for n in (1, 2, 3, 4)]
    assert wait_until(lambda: not paperclip.processes(), 20)


def test_an_awkward_path_under_a_private_parent_works_without_a_locale(tmp_path):
    private = tmp_path / "private"
    private.mkdir(mode=0o700)
    data_dir = private / "dữ liệu, 100% 'mine'" / ("long" * 30)
    paperclip = Instance(tmp_path, data_dir=data_dir, LANG="C", LC_ALL="C", PGPORT="1", PGDATA="absent")

    assert [paperclip.run(program=QUERY).stdout for _ in range(2)] == ["1 True\n", "2 True\n"]

    state = [private, data_dir, *data_dir.iterdir()]
    assert [path for path in state if path.stat().st_mode & 0o077] == []
    assert not socket_alias(data_dir / "postgres").is_symlink()


@pytest.mark.parametrize(("variable", "embedded"), [("DATABASE_URL", "redis"), ("REDIS_URL", "postgres")])
def test_each_service_is_embedded_only_if_it_is_not_named(paperclip, variable, embedded):
    result = paperclip.run(program=script(f"print(os.environ['{variable}'])"), **{variable: "mine"})

    assert result.stdout == "mine\n"
    assert {path.name for path in paperclip.data_dir.iterdir()} & {"postgres", "redis"} == {embedded}


def test_a_crash_and_a_reused_process_id_do_not_stop_the_next_start(paperclip):
    paperclip.run(program=QUERY)
    with subprocess.Popen(["sleep", "60"], **run_as(SERVER_ID)) as stranger:
        (paperclip.data_dir / "postgres/postmaster.pid").write_text(f"{stranger.pid}\n")
        result = paperclip.run(program=QUERY)
        stranger.kill()

    assert result.stdout == "2 True\n"


def test_a_database_that_cannot_start_says_why(paperclip):
    paperclip.run(program=QUERY)
    (paperclip.data_dir / "postgres/PG_VERSION").write_text("9.6\n")

    assert "database files are incompatible" in refusal(paperclip.run("token"))
    assert paperclip.processes() == []


def test_pytest_ignores_the_users_own_instance(paperclip):
    closed = f"127.0.0.1:{free_port()}"
    test = f"{__file__}::test_embedded_postgres_is_durable_private_and_speaks_unicode"
    temporary = paperclip.scratch / "tmp"
    temporary.mkdir()

    result = paperclip.run(
        program=(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test),
        DATABASE_URL=f"postgres://{closed}/mine",
        REDIS_URL=f"redis://{closed}",
        TMPDIR=str(temporary),
    )

    assert result.returncode == 0, result.stdout
    assert not paperclip.data_dir.exists()
    assert list(temporary.iterdir()) == []
