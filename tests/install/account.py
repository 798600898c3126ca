"""Someone who installs Paperclip, with a home directory outside the checkout."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.services import neutral_environment

ROOT = Path(__file__).resolve().parents[2]
CAN_INSTALL = "import sys, ensurepip; sys.exit(sys.version_info < (3, 11))"


def run(*command, **options):
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Account:
    def __init__(self, home, other=None):
        """Whoever runs the tests, or `other`, who starts with empty caches."""
        self.home, self.other = home, other
        self.bin = home / "venv" / "bin"
        self.environment = {name: value for name, value in neutral_environment().items() if name != "PYTHONPATH"}
        self.prefix = ()
        if other:
            self.prefix = ("setpriv", f"--reuid={other.pw_uid}", f"--regid={other.pw_gid}", "--clear-groups")
            private = ("XDG_", "PAPERCLIP_CACHE_DIR", "PIP_CACHE_DIR", "TMPDIR")
            kept = {name: value for name, value in self.environment.items() if not name.startswith(private)}
            self.environment = kept | {"HOME": str(home), "USER": other.pw_name, "PATH": "/usr/local/bin:/usr/bin:/bin"}
        self.own(home)

    def own(self, path):
        if self.other:
            run("chown", "-R", f"{self.other.pw_uid}:{self.other.pw_gid}", path)
        return path

    def receive(self, path):
        """A copy of their own: they may be unable to read ours, and git distrusts another user's repository."""
        copy = shutil.copytree if path.is_dir() else shutil.copy
        return self.own(Path(copy(path, self.home / path.name)))

    def command(self, name):
        return (*self.prefix, str(self.bin / name))

    def run(self, *command):
        return run(*self.prefix, *command, env=self.environment, cwd=self.home)

    def python(self):
        """Ours, unless it is behind a door that they cannot open, such as root's home."""
        for path in (Path(sys.executable).resolve(), "/usr/local/bin/python3", "/usr/bin/python3"):
            # Through env, since setpriv itself still has root's access when it starts a program.
            probe = (*self.prefix, "env", path, "-c", CAN_INSTALL)
            if subprocess.run(probe, env=self.environment, cwd=self.home, capture_output=True).returncode == 0:
                return path
        pytest.fail("An ordinary user has no Python 3.11 or newer with venv here; on Debian, install python3-venv.")

    def install(self, requirement):
        """In a new environment, with the versions of the lock file."""
        self.run(self.python(), "-m", "venv", self.bin.parent)
        self.pip("install", "--constraint", self.receive(ROOT / "requirements.txt"), requirement)

    def pip(self, *arguments):
        self.run(self.bin / "pip", "--quiet", *arguments)


@contextmanager
def account(user=None):
    """`user` is "root", "ordinary", or None for whoever runs the tests."""
    is_root = os.geteuid() == 0
    if user == "root" and not is_root:
        pytest.skip("needs root")
    # Not under tmp_path, whose parents are closed to other users.
    with tempfile.TemporaryDirectory(prefix="paperclip-install-") as home:
        yield Account(Path(home), pwd.getpwnam("nobody") if user == "ordinary" and is_root else None)
