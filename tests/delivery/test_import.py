"""A company is exported while its code is on the way to `main`."""

import copy

import pytest

from agents.services.credentials import create_board_token
from paperclip.transfer.packages.files import read_archive
from tests.delivery.support import write
from tests.transfer.support import bring_in, said
from tests.transfer.test_export import exported
from tests.world import Api, ok

pytestmark = pytest.mark.slow


def imported(team, prefix="ACME"):
    """Return the team of the copy, its first task, and what the report says about that task.

    Another `prefix` stands for another server, where the package's prefix is free.
    """
    files = {
        path: member.read().replace(b"ACME", prefix.encode())
        for path, member in read_archive(exported(team.world, team.world.company)).items()
    }
    report, other = bring_in(team.world, files), copy.copy(team)
    other.world = world = copy.copy(team.world)
    world.company, world.board = report.company, Api(create_board_token(world.user)[1], report.company)
    return other, world.company.tasks.get(number=1), said(report, "task acme-1")


@pytest.mark.parametrize(("text", "ending"), [("fine", "done landed"), ("BROKEN", "todo agent:work")])
def test_a_task_in_review_lands_only_after_its_check_and_a_look_at_its_diff(team, text, ending):
    original = team.submit(write("app/new", text))
    team.git("branch paperclip/NOVA-1 paperclip/ACME-1")
    other, task, _ = imported(team, "NOVA")
    ok(team.world.board.move(original, "cancelled"))
    assert other.state(task) == "in_review board:review"

    ok(other.approve(task))
    other.deliver()
    assert [file["path"] for file in other.changes(task)["files"]] == ["app/new"]
    assert team.files() == set()
    if text == "fine":
        ok(other.approve(task))
        other.deliver()

    assert (other.state(task), "app/new" in team.files()) == (ending, text == "fine")


def test_under_a_new_identifier_its_assignee_is_sent_for_the_old_branch(team):
    team.set(protectedPaths=["app/new"])
    team.finish(write("app/new"))

    other, task, remarks = imported(team)

    assert "its assignee must merge" in remarks
    assert task.status == "todo"
    ok(other.world.board.post(f"/agents/{task.assignee_agent_id}/resume"))
    other.work(task, other.last_comment(task).split("`")[1])
    other.deliver()
    assert [file["path"] for file in other.changes(task)["files"]] == ["app/new"]


@pytest.mark.parametrize("land", ["branch", "merge"])
def test_the_report_names_finished_work_that_has_not_landed(team, land):
    team.set(land=land)
    team.finish(write("app/new"))

    other, task, remarks = imported(team)

    assert ("has not landed" in remarks, task.status) == (land == "branch", "done")
    assert other.changes(task)["files"] == []
