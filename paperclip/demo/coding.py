"""How a scripted engineer changes its workspace: with real git, and the edits in code.toml.

Each step can be repeated, because a run may be stopped at any point.
"""

import re
import subprocess
from pathlib import Path

from paperclip.demo.agent import Json

CONFLICT_MARKER = re.compile(r"^(<{7} .*|={7}|>{7} .*)\n", re.MULTILINE)


class OffScript(Exception):
    """The code is not as the script expects, as after a person has changed it."""


class Clone:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def git(self, *arguments: str) -> str:
        print("$ git", *arguments, flush=True)
        result = subprocess.run(["git", *arguments], cwd=self.directory, stdout=subprocess.PIPE, encoding="utf-8")
        print(result.stdout, end="", flush=True)
        if result.returncode:
            raise OffScript(f"`git {arguments[0]}` failed.")
        return result.stdout

    def commit(self, edits: list[Json], subject: str) -> None:
        for edit in edits:
            self.apply(edit)
        self.git("add", "--all")
        if self.git("status", "--short"):
            self.git("commit", "--message", subject)

    def apply(self, edit: Json) -> None:
        path = self.directory / edit["file"]
        text = path.read_text(encoding="utf-8") if path.is_file() else ""
        if edit["new"] in text:
            return
        if text.count(edit["old"]) != 1:
            raise OffScript(f"`{edit['file']}` is not as I expect.")
        path.write_text(text.replace(edit["old"], edit["new"]), encoding="utf-8")

    def merge(self, branch: str) -> list[str]:
        """Merge the branch, and keep both sides of each conflict. Return the files that had one."""
        try:
            self.git("merge", "--no-edit", branch)
        except OffScript:
            if not (names := self.git("diff", "--name-only", "--diff-filter=U").splitlines()):
                raise
            for path in (self.directory / name for name in names):
                path.write_text(CONFLICT_MARKER.sub("", path.read_text(encoding="utf-8")), encoding="utf-8")
            self.git("commit", "--all", "--no-edit", "--cleanup=strip")
            return names
        return []
