"""The data directory: where each piece of an instance's state lives."""

import hashlib
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

from paperclip.lib import disk
from paperclip.stack import locks
from paperclip.stack.errors import StackError

# A socket path can have about 100 bytes, and Celery reads it from a URL without unquoting it.
FITS_A_SOCKET_URL = re.compile(r"[\w./-]{1,70}", re.ASCII)
# The name of each key's file, and the variable that overrides the file.
KEY_VARIABLES = {"secret-key": "PAPERCLIP_SECRET_KEY", "encryption-key": "PAPERCLIP_ENCRYPTION_KEY"}


def sync(path: Path) -> None:
    """Flush a file, or a directory's list of names, to the disk, so that it survives a power failure."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_private(path: Path, text: str) -> None:
    """Replace the file in one step, readable by its owner alone."""
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    try:
        with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text)
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class DataDir:
    path: Path

    @classmethod
    def from_environment(cls, *, demo: bool = False) -> Self:
        chosen = os.environ.get("PAPERCLIP_DATA_DIR") or platformdirs.user_data_dir("paperclip")
        path = Path(chosen).expanduser().resolve()
        return cls(path / "demo" if demo else path)

    @property
    def run(self) -> Path:
        return self.path / "run"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def backups(self) -> Path:
        return self.path / "backups"

    def create(self) -> None:
        try:
            # Under sudo we would leave files that the owner can no longer open.
            if self.run.exists() and self.run.stat().st_uid != os.geteuid():
                raise StackError(f"The data in {self.path} belongs to another user; run Paperclip as that user.")
            for directory in (self.path, self.run, self.logs):
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StackError(
                f"Cannot use {self.path} as the data directory ({error.strerror}); set PAPERCLIP_DATA_DIR."
            ) from error

    def is_full(self) -> bool:
        return disk.is_full(self.path)

    def stored_key(self, name: str) -> str | None:
        path = self.path / name
        return path.read_text(encoding="utf-8").strip() if path.exists() else None

    def secret_key(self, name: str) -> str:
        path = self.path / name
        with locks.take(self.run / "secret-key.lock", locks.EXCLUSIVE):
            if not path.exists():
                write_private(path, secrets.token_urlsafe(50))
        return path.read_text(encoding="utf-8").strip()


def alias_directory() -> Path:
    # TMPDIR is not used, because its path may also be too long for a socket.
    return Path(f"/tmp/paperclip-{os.geteuid()}")


def socket_alias(directory: Path) -> Path:
    """Return the path by which clients reach sockets in `directory`: the directory itself, or a short link to it."""
    if FITS_A_SOCKET_URL.fullmatch(str(directory)):
        return directory
    return alias_directory() / hashlib.sha256(bytes(directory)).hexdigest()[:16]


def link_socket_alias(directory: Path) -> None:
    alias = socket_alias(directory)
    if alias == directory:
        return
    alias.parent.mkdir(mode=0o700, exist_ok=True)
    status = alias.parent.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise StackError(f"{alias.parent} is not private to you; remove it, or use a shorter data directory.")
    if not alias.is_symlink():
        alias.symlink_to(directory)


def unlink_socket_alias(directory: Path) -> None:
    if (alias := socket_alias(directory)) != directory:
        alias.unlink(missing_ok=True)
