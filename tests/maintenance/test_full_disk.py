"""A whole Paperclip on a small tmpfs, which is mounted in a namespace of its own."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from paperclip.stack.processes import wait_until
from tests.maintenance.support import report
from tests.stack.instance import PAPERCLIP, Instance
from tests.stack.support import refusal

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="mounting needs root on Linux"),
]


class OnSmallDisk(Instance):
    def __init__(self, scratch, holder):
        super().__init__(scratch, data_dir=scratch / "disk/data")
        self.inside = ("nsenter", f"--target={holder}", "--mount", f"--wd={scratch}", PAPERCLIP)
        self.filler = Path(f"/proc/{holder}/root{scratch}/disk/filler")

    def run(self, *arguments):
        return super().run(*arguments, program=self.inside)

    def launch(self, *arguments):
        return super().launch(*arguments, program=self.inside)

    def fill(self):
        with self.filler.open("ab", buffering=0) as file, pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
            file.writelines(bytes(2**20) for _ in range(300))


@pytest.fixture
def paperclip(tmp_path):
    (tmp_path / "disk").mkdir()
    command = ["unshare", "--mount", "sh", "-c", "mount -t tmpfs -o size=200m tmpfs disk && echo mounted && cat"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine allows no mount namespace")
        with OnSmallDisk(tmp_path, holder.pid) as instance:
            yield instance


def test_a_full_disk_is_named_and_loses_nothing_that_was_acknowledged(paperclip):
    with paperclip.start().client() as board:
        tasks = f"/api/companies/{board.post('/api/companies', json={'name': 'Acme'}).json()['id']}/issues"

        def create():
            return board.post(tasks, json={"title": "Keep this", "description": os.urandom(20_000).hex()})

        saved = [create().json()]
        paperclip.fill()

        upload = board.post(f"{tasks}/{saved[0]['id']}/attachments", files={"file": ("a.bin", bytes(100_000))})
        while (reply := create()).is_success and len(saved) < 200:
            saved.append(reply.json())
        for failure in (upload, reply):
            assert (failure.status_code, failure.json()["code"]) == (507, "disk_full")
        assert list(paperclip.filler.parent.glob("data/files/*/*")) == []
        assert board.get("/api/health").json()["checks"]["disk"] is False
        assert "No space left" in report(paperclip.run("doctor"))["disk"][1]
        paperclip.wait_for("is full; writes fail")

        # The worst case: PostgreSQL crashes, and has no room to recover.
        paperclip.find("postgres -D").kill()
        assert wait_until(lambda: not board.get("/api/health").json()["checks"]["database"], 30)
        assert create().json()["code"] == "disk_full"
        paperclip.filler.unlink()
        assert wait_until(paperclip.is_healthy, 120, pause=0.5)

        saved.append(create().raise_for_status().json())
        for task in saved:
            assert board.get(f"/api/issues/{task['id']}").json()["description"] == task["description"]
        assert len(board.get(tasks, params={"limit": 500}).json()) == len(saved)

    paperclip.fill()
    assert paperclip.stop() == 0
    assert "is full" in refusal(paperclip.run("up", "--port", str(paperclip.port)))
