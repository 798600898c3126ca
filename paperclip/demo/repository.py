"""The demo's git repository, made from code.toml.

It is a bare repository in the demo's data directory, so deleting that directory starts the whole demo afresh. Sandboxes
hide the directory. That does no harm, because the project names it by URL and only the server reaches it.
"""

import re
import shutil
import tempfile
from pathlib import Path

from django.conf import settings

from paperclip.demo.story import CODE
from paperclip.sandbox.support import launch_refusal
from paperclip.workspaces.git import git
from paperclip.workspaces.mirror import OLDEST_GIT

BRANCH = "main"


def repository_path() -> Path:
    return settings.DATA_DIR / "invoicing.git"


def missing_for_code() -> str:
    """Return what this machine lacks for workspaces, checks and merges, or ""."""
    version = re.search(r"\d+\.\d+", git(Path("/"), "version")) if shutil.which("git") else None
    if not version or tuple(map(int, version[0].split("."))) < tuple(map(int, OLDEST_GIT.split("."))):
        return f"git {OLDEST_GIT} or newer"
    return "a sandbox" if launch_refusal() else ""


def ensure_repository() -> Path:
    """The repository appears whole or not at all."""
    if not (path := repository_path()).exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            tree, draft = Path(scratch, "tree"), Path(scratch, "draft.git")
            for name, text in CODE["files"].items():
                (tree / name).parent.mkdir(parents=True, exist_ok=True)
                (tree / name).write_text(text, encoding="utf-8")
            git(tree, "init", "--bare", f"--initial-branch={BRANCH}", str(draft))
            for words in (["add", "--all"], ["commit", "--message", "Start the invoicing library"]):
                git(tree, f"--git-dir={draft}", "--work-tree=.", *words)
            draft.rename(path)
    return path
