"""Instances of the present code and of a release, both with another package's adapters installed."""

import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.end_to_end.company import eventually
from tests.stack.instance import Instance

ENTRY_POINTS = """
[paperclip.adapters]
other_plain = other_adapters:PlainAdapter
other_cli = other_adapters:LineAdapter
"""


def install_other_adapters(directory):
    """Their source is kept as text, so that no tool that rewrites imports brings it up to date."""
    (metadata := directory / "other_adapters-1.dist-info").mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: other-adapters\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    shutil.copy(Path(__file__).with_name("other_adapters.py.txt"), directory / "other_adapters.py")
    return str(directory)


class Present(Instance):
    def __init__(self, scratch, name):
        super().__init__(scratch, data_dir=scratch / name, PYTHONPATH=install_other_adapters(scratch / "packages"))

    def command(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode == 0, result.stdout + result.stderr

    @contextmanager
    def web_only(self):
        """With no worker and no beat, nothing changes a row unasked."""
        with self:
            self.launch("web", "--port", str(self.port))
            eventually(lambda: self.process.poll() is not None or self.answers(), seconds=180)
            assert self.process.poll() is None, self.output
            yield self

    def answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/api/health", timeout=30, trust_env=False)
        return None


class Released(Present):
    def __init__(self, release, scratch, name):
        super().__init__(scratch, name)
        self.release = release
        self.program = (release.program("paperclip"),)

    def run(self, *arguments, program=None):
        return super().run(*arguments, program=program or self.program)

    def launch(self, *arguments):
        return super().launch(*arguments, program=self.program)

    def manage(self, *arguments):
        return self.run(*arguments, program=(self.release.program("python"), str(self.release.source / "manage.py")))
