"""The cache of PostgreSQL and Redis builds, shared by every data directory."""

import os
import platform
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from paperclip.stack import locks, processes
from paperclip.stack.errors import StackError


def is_world_searchable(path: Path) -> bool:
    return all(step.stat().st_mode & stat.S_IXOTH for step in (path, *path.parents) if step.exists())


def cache_dir() -> Path:
    chosen = os.environ.get("PAPERCLIP_CACHE_DIR") or platformdirs.user_cache_dir("paperclip")
    path = Path(chosen).expanduser().resolve()
    # Root runs PostgreSQL as another user, who could not read the program inside a private directory.
    if os.geteuid() == 0 and not is_world_searchable(path):
        return platformdirs.site_cache_path("paperclip")
    return path


@dataclass(frozen=True)
class Program:
    title: str
    package: str
    major: int
    # The environment variable that names an external server to use instead.
    variable: str

    @property
    def prefix(self) -> Path:
        return cache_dir() / f"{self.package}-{self.major}-{platform.machine()}"

    @property
    def is_installed(self) -> bool:
        # Packages contain their own path, so they cannot be installed elsewhere and then moved. A marker file shows
        # that the installation is complete.
        return (self.prefix / ".complete").exists()

    def executable(self, name: str) -> str:
        return str(self.prefix / "bin" / name)

    def install(self) -> None:
        if self.is_installed:
            return
        umask = os.umask(0o022)
        try:
            self.prefix.parent.mkdir(parents=True, exist_ok=True)
            with locks.take(Path(f"{self.prefix}.lock"), locks.EXCLUSIVE):
                if not self.is_installed:
                    self._download()
                    (self.prefix / ".complete").touch()
        except OSError as error:
            raise StackError(
                f"Cannot install {self.title} in {self.prefix} ({error.strerror}); set PAPERCLIP_CACHE_DIR."
            ) from error
        finally:
            os.umask(umask)

    def _download(self) -> None:
        channel = os.environ.get("PAPERCLIP_CONDA_CHANNEL") or "conda-forge"
        processes.print_status(f"Installing {self.title} {self.major} in {self.prefix.parent} (first start only)...")
        if self.prefix.exists():
            shutil.rmtree(self.prefix)
        arguments = (channel, f"{self.package} {self.major}.*", str(self.prefix))
        result = processes.run(processes.python_module("paperclip.stack.download", *arguments))
        if result.returncode:
            cause = result.stdout.strip() or f"the installer {processes.describe_exit(result.returncode)}"
            raise StackError(
                f"Could not download {self.title} ({cause}); the first start needs the network, "
                f"or a server of your own in {self.variable}."
            )
