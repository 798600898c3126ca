"""A real Paperclip for end-to-end tests, on a free port and a scratch data directory.

with serving(tmp_path) as paperclip, paperclip.client() as board:
    board.get("/api/companies")
    page.goto(paperclip.sign_in_link)
"""

import atexit
import os
import re
import signal
import socket
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil

from paperclip.stack.processes import wait_until
from tests.services import neutral_environment
from tests.stack.migrated import copy_migrated_cluster

PAPERCLIP = str(Path(sys.executable).with_name("paperclip"))
MANAGE = str(Path(__file__).resolve().parents[2] / "manage.py")
# Below those that the system hands out, so that no other socket is given one between our choice and its use.
PORTS = iter(range(20000, 32768))


def free_port():
    """For the life of this process. Holding the same port in UDP keeps other test processes off it."""
    for port in PORTS:
        with ExitStack() as claim, suppress(OSError):
            claim.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            socket.create_server(("127.0.0.1", port)).close()
            atexit.register(claim.pop_all().close)
            return port
    raise AssertionError("No port is free.")


class Instance:
    """One data directory, and the commands that a user would run on it."""

    def __init__(self, scratch, *, data_dir=None, demo=False, **environment):
        self.scratch = scratch
        self.demo = demo
        self.data_dir = data_dir or scratch / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = neutral_environment() | {"PAPERCLIP_DATA_DIR": str(self.data_dir), **environment}
        self.log = scratch / f"{uuid.uuid4().hex}.log"
        self.process = None
        self.sign_in_link = None

    def run(self, *arguments, program=(PAPERCLIP,), **environment):
        return subprocess.run(
            [*program, *arguments],
            env=self.environment | environment,
            cwd=self.scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )

    def already_migrated(self):
        """For a test that is not about the first start."""
        data_dir = self.data_dir / "demo" if self.demo else self.data_dir
        if not (data_dir.exists() or "DATABASE_URL" in self.environment):
            copy_migrated_cluster(data_dir)
        return self

    def manage(self, *arguments, **environment):
        return self.run(*arguments, program=(sys.executable, MANAGE), **environment)

    def credential(self, command):
        """What `paperclip token` or `paperclip login` prints."""
        result = self.run(command, *(["--demo"] if self.demo else []))
        assert result.returncode == 0, result.stderr
        return result.stdout.removesuffix("\n")

    @cached_property
    def token(self):
        return self.credential("token")

    def client(self):
        """An HTTP client that speaks for the Board."""
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False)

    def launch(self, *arguments, program=(PAPERCLIP,)):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, *arguments],
                env=self.environment,
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self.process

    def start(self, *options):
        """Run `paperclip up`, or `demo`, until it prints its sign-in link."""
        self.launch("demo" if self.demo else "up", "--port", str(self.port), *options)
        self.sign_in_link = self.wait_for(r"Sign in: (\S+)\n")[1]
        return self

    @property
    def output(self):
        return self.log.read_text(encoding="utf-8")

    def wait_for(self, pattern, seconds=180):
        wait_until(lambda: re.search(pattern, self.output) or self.process.poll() is not None, seconds)
        match = re.search(pattern, self.output)
        assert match, self.output
        return match

    def is_healthy(self):
        try:
            return httpx.get(f"{self.url}/api/health", timeout=30, trust_env=False).json()["status"] == "ok"
        except (httpx.HTTPError, ValueError, KeyError):
            return False

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(90)

    def processes(self):
        """Every live process of this data directory, whoever its parent is by now."""
        return [process for process in psutil.process_iter() if self._owns(process)]

    def _owns(self, process):
        with suppress(psutil.Error):
            # The servers have a clean environment, but they work in the data directory.
            places = (process.cwd(), process.environ().get("PAPERCLIP_DATA_DIR", ""))
            return any(Path(place).is_relative_to(self.data_dir) for place in places)
        return False

    def find(self, words):
        """The oldest of those processes that has `words` in its command line."""
        matches = []
        for process in self.processes():
            with suppress(psutil.Error):
                if words in " ".join(process.cmdline()):
                    matches.append((process.create_time(), process.pid, process))
        return min(matches)[2] if matches else None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
            # Pytest shows this when the test fails.
            os.write(2, self.log.read_bytes())


@contextmanager
def serving(scratch, *, demo=False, **environment):
    with Instance(scratch, demo=demo, **environment) as instance:
        yield instance.already_migrated().start()
