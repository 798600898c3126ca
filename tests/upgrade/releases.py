"""The released versions, each installed from this repository's history into Paperclip's cache."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from paperclip.stack.programs import cache_dir

ROOT = Path(__file__).resolve().parents[2]
# The commit of each release, by its format version.
COMMITS = {
    1: "7055289ee2401e1b8f464b908bf2dedb1cc5efef",
}


def run(*command):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@dataclass(frozen=True)
class Release:
    number: int

    @property
    def commit(self):
        return COMMITS[self.number]

    @property
    def directory(self):
        return cache_dir() / f"release-{self.commit[:12]}-{sys.implementation.cache_tag}"

    @property
    def source(self):
        return self.directory / "source"

    def program(self, name):
        return str(self.directory / "venv" / "bin" / name)

    def install(self):
        self.require_commit()
        if not (installed := self.directory / "installed").exists():
            shutil.rmtree(self.directory, ignore_errors=True)
            self.source.mkdir(parents=True)
            archive = self.directory / "source.tar"
            run("git", "archive", "--output", archive, self.commit)
            run("tar", "-xf", archive, "-C", self.source)
            run(sys.executable, "-m", "venv", self.directory / "venv")
            pip = (self.program("pip"), "install", "--quiet", "--disable-pip-version-check", "--no-deps")
            run(*pip, "-r", self.source / "requirements.txt", self.source)
            installed.touch()
        return self

    def require_commit(self):
        found = subprocess.run(["git", "cat-file", "-e", self.commit], cwd=ROOT, capture_output=True, text=True)
        assert found.returncode == 0, (
            f"The released commit {self.commit} is not in this repository's history. "
            f"In a shallow clone, run `git fetch --unshallow`. {found.stderr}"
        )
