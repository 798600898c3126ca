"""Temporary directories for sandboxed commands, and deleting what such a command has written."""

import contextlib
import logging
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

logger = logging.getLogger(__name__)

SCRATCH_PREFIX = "paperclip-run-"


def remove_tree(directory: Path) -> None:
    """Delete a directory however deep or read-only its content is, following no link. `shutil.rmtree` cannot."""
    with contextlib.suppress(OSError):
        return directory.rmdir()
    if os.path.lexists(directory):
        script = 'rm -rf -- "$0" 2>/dev/null || { chmod -R u+rwx -- "$0"; rm -rf -- "$0"; }'
        result = subprocess.run(["/bin/sh", "-c", script, directory], env={"PATH": os.defpath}, capture_output=True)
        if result.returncode:
            logger.warning("Could not delete %s: %s", directory, result.stderr[-500:].decode(errors="replace"))
    return None


@contextlib.contextmanager
def scratch_directory() -> Iterator[Path]:
    directory = Path(os.path.realpath(tempfile.mkdtemp(prefix=SCRATCH_PREFIX)))
    try:
        yield directory
    finally:
        remove_tree(directory)
