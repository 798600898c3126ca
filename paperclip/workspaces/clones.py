"""A task's clone on this machine, and what the server remembers of it where the agent cannot write."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, BinaryIO, Self

from django.conf import settings

from paperclip.sandbox.access import Access
from paperclip.stack import locks
from paperclip.stack.datadir import write_private
from paperclip.workspaces.confined import run_script
from paperclip.workspaces.mirror import Mirror
from paperclip.workspaces.progress import wait_for_lock
from paperclip.workspaces.repository import Repository
from tasks.models.branches import branch_of


def clones_root() -> Path:
    return settings.DATA_DIR / "clones"


def records_root() -> Path:
    return settings.DATA_DIR / "clone-records"


@dataclass
class Record:
    path: str = ""  # relative to the data directory, as are the mirrors; empty until the clone exists
    mirrors: list[str] = field(default_factory=list)
    start: str = ""  # the commit that its branch had before any work
    collected: str = ""  # the last commit of the clone that the repository was given
    published: str = ""  # the last commit that the server pushed to its branch
    pushed_by_others: str = ""  # the last commit that anyone else pushed there, which no rewrite may drop
    setup_command: str = ""  # the one that has run there
    is_setting_up: bool = False  # whether set-up has begun there, and no run has had it since
    run_ids: list[str] = field(default_factory=list)  # the last runs that had it
    is_collected: bool = True  # whether the repository has all that was committed there
    is_trimmed: bool = False  # whether its ignored files were deleted after the task closed


@dataclass
class Clone:
    """A task can change its project, and a project its repository, so a task has one clone for each repository."""

    repository: Repository
    identifier: str
    record: Record = field(default_factory=Record)

    @property
    def name(self) -> str:
        return f"{self.identifier}.{self.repository.key}"

    @property
    def branch(self) -> str:
        return branch_of(self.identifier)

    @property
    def mirror(self) -> Mirror:
        return Mirror(self.repository)

    @property
    def path(self) -> Path:
        return settings.DATA_DIR / self.record.path if self.record.path else clones_root() / self.name

    @property
    def exists(self) -> bool:
        return bool(self.record.path) and self.path.is_dir()

    @property
    def access(self) -> Access:
        # The whole clone is mounted, because an agent could replace a project's folder inside it with a link.
        return Access(writable=(self.path,), readable=tuple(settings.DATA_DIR / path for path in self.record.mirrors))

    @property
    def is_in_use(self) -> bool:
        return not locks.is_free(self.file("use"), locks.EXCLUSIVE)

    def file(self, kind: str) -> Path:
        return records_root() / f"{self.name}.{kind}"

    def lock(self) -> BinaryIO:
        """Take the lock that the server holds while it changes the clone or its record, and read the record."""
        lock = wait_for_lock(self.file("lock"))
        self.load()
        return lock

    def load(self) -> Self:
        stored = self.file("json")
        self.record = Record(**json.loads(stored.read_bytes())["record"]) if stored.exists() else Record()
        return self

    def save(self) -> None:
        repository = self.repository
        where = {"company": str(repository.company_id), "location": repository.location}
        where["checkout"] = str(repository.checkout or "")
        write_private(self.file("json"), json.dumps(where | {"record": asdict(self.record)}))

    def run(self, script: str, *arguments: str, stdout: IO[bytes] | None = None) -> bytes:
        """Run a script there, in the sandbox. `$branch` is the task's branch."""
        return run_script(self.path, self.access, f"branch=$1; shift\n{script}", self.branch, *arguments, stdout=stdout)


def stored_clones() -> Iterator[Clone]:
    """Yield every clone on this machine. Their repositories lack the token, which is not stored with them."""
    for file in sorted(records_root().glob("*.json")):
        stored = json.loads(file.read_bytes())
        checkout = Path(stored["checkout"]) if stored["checkout"] else None
        repository = Repository(uuid.UUID(stored["company"]), stored["location"], checkout)
        yield Clone(repository, file.name.partition(".")[0], Record(**stored["record"]))
