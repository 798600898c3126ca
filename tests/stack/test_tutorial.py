"""The tutorial's commands, as they are printed, against a real `paperclip up`."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.adapters.repository import shell
from tests.stack.instance import PAPERCLIP, Instance
from tests.world import ok

TUTORIAL = Path(__file__).resolve().parents[2] / "docs" / "tutorial.md"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not all(map(shutil.which, ["bash", "curl", "git", "jq"])), reason="It needs bash, curl, git and jq."
    ),
]


def assert_the_work_is_done(paperclip):
    with paperclip.client() as board:
        [company] = ok(board.get("/api/companies"))
        tasks = ok(board.get(f"/api/companies/{company['id']}/issues"))
        thread = ok(board.get("/api/issues/BAK-2/comments?order=asc"))
        costs = ok(board.get(f"/api/companies/{company['id']}/costs/summary"))
        changes = ok(board.get("/api/issues/BAK-3/changes"))
    assert {task["title"]: (task["status"], task["delivery"]) for task in tasks} == {
        "Write the menu": ("done", ""),
        "Buy an oven": ("done", ""),
        "Sell cake": ("done", "landed"),
    }
    assert {commit["subject"] for commit in changes["commits"]} == {"Sell cake", "Give cake a price"}
    assert ([file["path"] for file in changes["files"]], changes["check"]["status"]) == (["prices.txt"], "passed")
    assert changes["landedCommit"] == shell(paperclip.scratch / "shop", "git rev-parse main").strip()
    assert [comment["body"] for comment in thread] == ["How much may I spend?", "Up to 2,000 dollars.", "Finished."]
    assert costs["costCents"] == 75


def test_the_tutorial(tmp_path):
    page = TUTORIAL.read_text(encoding="utf-8")
    script = "".join(re.findall(r"(?ms)^```bash\n(.*?)^```", page))
    promised = re.findall(r"It prints `([^`]+)`", page)
    path = os.pathsep.join([str(Path(PAPERCLIP).parent), os.environ["PATH"]])

    with Instance(tmp_path) as paperclip:
        paperclip.start()
        script = script.replace("http://127.0.0.1:3100", paperclip.url)
        result = paperclip.run(script, program=("bash", "-eo", "pipefail", "-c"), PATH=path, no_proxy="127.0.0.1")
        assert result.returncode == 0, result.stdout + result.stderr
        assert promised
        assert [line for line in result.stdout.splitlines() if line in promised] == promised
        assert_the_work_is_done(paperclip)

    with Instance(tmp_path, data_dir=tmp_path / "restored") as restored:
        assert_the_work_is_done(restored.start())
