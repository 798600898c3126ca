"""Runs a project's set-up and check commands on a clean checkout, in the sandbox. Nothing here makes a query.

A cache can hold settings and programs, so code that an agent wrote gets only a copy of the project's caches.
"""

import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from paperclip.delivery.work import Work
from paperclip.lib.text import digest
from paperclip.sandbox.access import ANY_HOST, Access
from paperclip.sandbox.commands import Result
from paperclip.sandbox.scratch import remove_tree
from paperclip.stack import locks
from paperclip.workspaces.checkouts import check_out
from paperclip.workspaces.confined import run_script
from paperclip.workspaces.progress import note, wait_for_lock
from paperclip.workspaces.setup import SETUP_TIMEOUT_SEC, cache_home, cache_variables, run_shell
from tasks.models import CheckStatus

# Agents, and the API that they call, get the processor first.
LOW_PRIORITY = "command -v renice >/dev/null && renice -n 10 -p $$ >/dev/null || :; "
FILL_CACHES_EVERY_SEC = 6 * 3600


def checkouts_root() -> Path:
    return settings.DATA_DIR / "checks"


def plain_variables(work: Work) -> dict[str, str]:
    """Set-up runs files that an agent wrote, with the internet. So the project's secrets are left out."""
    entries = work.project.private_values.get("env", {})
    return {name: value for name, value in work.source.env.items() if entries[name]["type"] == "plain"}


@contextlib.contextmanager
def checkout_directory() -> Iterator[Path]:
    """The lock tells `remove_abandoned_checkouts` that the directory is in use."""
    checkouts_root().mkdir(exist_ok=True)
    with (
        tempfile.NamedTemporaryFile(dir=checkouts_root(), suffix=".lock") as file,
        locks.take(Path(file.name), locks.SHARED),
    ):
        (directory := Path(file.name).with_suffix("")).mkdir()
        try:
            yield directory
        finally:
            remove_tree(directory)


def remove_abandoned_checkouts() -> None:
    for directory in checkouts_root().glob("*/"):
        if directory.is_dir() and locks.is_free(lock := directory.with_suffix(".lock"), locks.EXCLUSIVE):
            remove_tree(directory)
            lock.unlink(missing_ok=True)


class Checkout:
    """One commit's files, with a home that is new each time."""

    def __init__(self, work: Work, directory: Path, commit: str, trusted: str, caches: Path) -> None:
        tree, self.home, self.project = directory / "work", directory / "home", work.project
        self.home.mkdir()
        mirrors = check_out(work.mirror, tree, commit, trusted=trusted)
        self.access = Access(
            writable=(tree, caches), readable=tuple(mirrors), hosts=tuple(self.project.allowed_domains)
        )
        self.cwd, self.env = tree / work.mirror.repository.folder, cache_variables(caches) | plain_variables(work)

    def run(self, script: str, access: Access, timeout_sec: float) -> Result:
        return run_shell(LOW_PRIORITY + script, self.cwd, self.home, self.env, access, timeout_sec)

    def set_up(self) -> Result:
        return self.run(self.project.setup_command, self.access | Access(hosts=(ANY_HOST,)), SETUP_TIMEOUT_SEC)

    def check(self) -> Result:
        return self.run(self.project.check_command, self.access, self.project.check_timeout_sec)


def copy_caches(work: Work, trusted: str, copy: Path) -> None:
    """Only the set-up of the target branch fills the project's caches. If that fails, the check's own says why."""
    caches = cache_home(work.project.id, "check")
    stamp = caches.with_suffix(".filled")
    wanted = digest(work.project.setup_command, plain_variables(work), time.time() // FILL_CACHES_EVERY_SEC)
    with wait_for_lock(caches.with_suffix(".lock")):
        if not stamp.exists() or stamp.read_text() != wanted:
            note("Filling the caches from the target branch.")
            with checkout_directory() as directory:
                if Checkout(work, directory, trusted, trusted, caches).set_up().succeeded:
                    stamp.write_text(wanted)
        run_script(copy, Access(writable=(copy,), readable=(caches,)), 'cp -PRp "$1/." .', str(caches))


def run_commands(work: Work, commit: str, trusted: str) -> tuple[CheckStatus, Result]:
    """Return the result of the last command that ran, with the status that its failure would mean."""
    remove_abandoned_checkouts()
    with checkout_directory() as directory:
        (caches := directory / "caches").mkdir()
        checkout = Checkout(work, directory, commit, trusted, caches)
        if work.project.setup_command.strip():
            copy_caches(work, trusted, caches)
            if not (result := checkout.set_up()).succeeded:
                return CheckStatus.SETUP_FAILED, result
        return CheckStatus.FAILED, checkout.check()
