"""Installing PostgreSQL and Redis."""

import os
import shutil
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from paperclip.stack.processes import wait_until
from tests.stack.instance import PAPERCLIP, Instance, free_port
from tests.stack.support import QUERY, refusal

only_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def open_dir():
    """Unlike tmp_path, a directory that other users can enter, as root's cache must be."""
    with tempfile.TemporaryDirectory(prefix="paperclip test ", dir="/tmp") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def fresh(open_dir):
    with Instance(open_dir, PAPERCLIP_CACHE_DIR=str(open_dir / "cache")) as instance:
        yield instance


def test_no_network_on_first_start_is_one_sentence(fresh):
    channel = f"http://127.0.0.1:{free_port()}/channel"

    sentence = refusal(fresh.run("up", "--port", str(fresh.port), PAPERCLIP_CONDA_CHANNEL=channel))

    assert "Could not download PostgreSQL" in sentence
    assert "needs the network" in sentence


def test_later_starts_need_no_network(paperclip):
    result = paperclip.run(program=QUERY, PAPERCLIP_CONDA_CHANNEL=f"http://127.0.0.1:{free_port()}/channel")

    assert result.stdout == "1 True\n"


@only_root
def test_root_copes_with_a_cache_behind_a_private_directory(paperclip):
    paperclip.scratch.chmod(0o700)

    result = paperclip.run(program=QUERY, PAPERCLIP_CACHE_DIR=str(paperclip.scratch / "cache"))

    assert result.stdout == "1 True\n"
    assert paperclip.scratch.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_an_interrupted_install_is_redone_once_by_two_that_start_together(fresh):
    cache = fresh.scratch / "cache"
    fresh.launch(program=QUERY)
    assert wait_until(lambda: any(cache.glob("postgresql-*/.downloads/packages/*")), 120, pause=0.005)
    fresh.stop(signal.SIGKILL)
    assert not any(cache.glob("*/.complete"))
    strict_umask = ("sh", "-c", 'umask 077 && exec "$@"', "sh", *QUERY)

    def first_start(name):
        return fresh.run(program=strict_umask, PAPERCLIP_DATA_DIR=str(fresh.scratch / name))

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(first_start, "ab"))

    assert [result.stdout for result in results] == ["1 True\n"] * 2, results
    assert sum(result.stderr.count("Installing PostgreSQL") for result in results) == 1


@pytest.mark.slow
@only_root
@pytest.mark.skipif(not shutil.which("unshare"), reason="needs util-linux")
def test_an_ordinary_user_can_run_everything(fresh):
    """Root becomes one in a user namespace, where this environment's Python is still within reach."""
    ordinary = ("unshare", "--map-user=1000", "--map-group=1000")
    if fresh.run(program=(*ordinary, sys.executable, "-c", "")).returncode:
        pytest.skip("user namespaces are turned off")

    fresh.launch("up", "--port", str(fresh.port), program=(*ordinary, PAPERCLIP))
    fresh.wait_for("Sign in: ")

    assert fresh.is_healthy()
    assert fresh.stop() == 0
    assert fresh.processes() == []
