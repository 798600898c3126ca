"""An empty database that has had every migration, kept in the cache. Copying it saves each server ten seconds."""

import functools
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import django

from paperclip.stack import locks
from paperclip.stack.programs import cache_dir
from tests.services import neutral_environment

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ("*/migrations/*.py", "paperclip/*/migrations/*.py", "paperclip/stack/postgres.py")


@functools.cache
def migrated_cluster():
    sources = sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    kept = cache_dir() / f"migrated-{django.__version__}-{digest}"
    with locks.take(cache_dir() / "migrated.lock", locks.EXCLUSIVE):
        if not (kept / ".complete").exists():
            shutil.rmtree(kept, ignore_errors=True)
            environment = neutral_environment() | {"PAPERCLIP_DATA_DIR": str(kept)}
            subprocess.run([sys.executable, ROOT / "manage.py", "migrate", "-v0"], env=environment, check=True)
            (kept / ".complete").touch()
    return kept / "postgres"


def copy_migrated_cluster(data_dir):
    data_dir.parent.mkdir(parents=True, exist_ok=True)
    data_dir.mkdir(mode=0o700, exist_ok=True)
    # Under root the files belong to another user, which `cp -a` keeps.
    subprocess.run(["cp", "-a", migrated_cluster(), data_dir], check=True)
