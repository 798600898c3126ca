import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from agents.actor import SYSTEM
from agents.models import Activity, Wake
from goals.models import Project
from paperclip.company.services.agents import terminate_agent, update_agent
from paperclip.company.services.projects import update_project
from paperclip.demo.seed import prepare_demo, seed_demo
from paperclip.stack.errors import StackError
from paperclip.workspaces.trial import examine_repository
from tasks.queries.warnings import company_warnings
from tests.end_to_end.demo import watching
from tests.stack.instance import PAPERCLIP, Instance, serving

OFFERED, FOR_THE_BOARD, FOR_THE_CTO, SENT_BACK, DELEGATING, ANNOUNCEMENT = (
    {"id": f"ACME-{number}"} for number in (1, 2, 7, 8, 12, 17)
)
FOR_APPROVAL, FAILS_ITS_CHECK, *CONFLICTING = ({"id": f"ACME-{number}"} for number in (21, 22, 23, 24))
# At speed the first timer falls due while the web server is starting, and agents that meet it down are put off.
SEED_PAUSED = """
from paperclip.stack import environment, startup
with environment.instance(demo=True), startup.migrated():
    from agents.models import Company
    from paperclip.demo.seed import prepare_demo
    prepare_demo()
    Company.objects.update(status="paused")
"""


def steps(acme, task):
    """Who did what, after the task was created."""
    return [
        (entry["actorName"], entry["toStatus"] or entry["action"].removeprefix("issue."))
        for entry in acme.history(task)[1:]
    ]


@pytest.fixture(scope="class")
def acme(tmp_path_factory):
    """The demo, played as far as it goes by itself."""
    demo = Instance(tmp_path_factory.mktemp("demo"), demo=True, PAPERCLIP_DEMO_SPEED="200")
    seeded = demo.already_migrated().run(program=(sys.executable, "-c", SEED_PAUSED))
    assert seeded.returncode == 0, seeded.stderr
    with demo, watching(demo.start()) as acme:
        acme.patch("{C}", status="active")
        acme.wait_until_only_the_board_can_help()
        acme.morning = acme.runs()
        yield acme


@pytest.mark.slow
class TestTheStory:
    def test_beat_wakes_all_five_together(self, acme):
        first_runs = {run["agentId"]: run for run in reversed(acme.morning)}.values()

        assert [run["contextSnapshot"]["wakeReason"] for run in first_runs] == ["heartbeat_timer"] * 5
        assert len({agent["nextTimerAt"] for agent in acme.get("{C}/agents")}) == 1

    def test_one_engineer_wins_the_offer_and_the_other_gets_409(self, acme):
        task = acme.read(OFFERED)

        [loser] = [run["agentId"] for run in acme.morning if "\n409 " in acme.output(run)]
        assert {loser, task["assigneeAgentId"]} == set(task["offeredToAgentIds"])
        assert [move["toStatus"] for move in acme.moves(OFFERED)] == ["in_progress", "done"]

    def test_the_cto_unblocks_an_engineer(self, acme):
        assert steps(acme, FOR_THE_CTO) == [
            *[("Frontend Engineer", "in_progress"), ("Frontend Engineer", "blocked"), ("CTO", "comment_added")],
            *[("Frontend Engineer", "in_progress"), ("Frontend Engineer", "done")],
        ]

    def test_a_review_asks_for_changes(self, acme):
        attempt = [("Frontend Engineer", "in_progress"), ("Frontend Engineer", "in_review")]
        assert steps(acme, SENT_BACK) == [*attempt, ("CTO", "todo"), *attempt, ("CTO", "done")]

    def test_the_cto_resumes_when_the_cmo_has_made_the_image(self, acme):
        post = acme.read(DELEGATING)
        [image] = map(acme.read, post["children"])

        assert (image["crossTeam"], image["billingCode"], image["goalId"]) == (True, "cto", post["goalId"])
        assert steps(acme, image) == [("CMO", "in_progress"), ("CMO", "done")]
        assert [move["actorName"] for move in acme.moves(post) if move["toStatus"] == "in_progress"] == ["CTO", "CTO"]
        assert image["completedAt"] <= post["completedAt"]

    def test_an_engineer_fails_its_check_and_mends_it(self, acme):
        attempt = [("Frontend Engineer", "in_progress"), ("Frontend Engineer", "in_review")]
        moves = [(move["actorName"], move["toStatus"]) for move in acme.moves(FAILS_ITS_CHECK)]
        _, failure, mending = (comment["body"] for comment in acme.comments(FAILS_ITS_CHECK))

        assert moves == [*attempt, ("Paperclip", "todo"), *attempt, ("Paperclip", "done")]
        assert "AssertionError: '€9.5' != '€9.05'" in failure
        assert "Cents are padded again." in mending
        assert "{amount % 100:02}" in acme.git("show", "main:invoicing/money.py")

    def test_two_engineers_conflict_and_the_second_keeps_both_lines(self, acme):
        first, second = sorted(([one["body"] for one in acme.comments(task)] for task in CONFLICTING), key=len)

        assert (len(first), len(second)) == (1, 3)
        assert second[1].startswith("It conflicts with main in these files:\n\n    invoicing/schedules.py\n")
        assert "I kept both" in second[2]
        assert [acme.read(task)["delivery"] for task in CONFLICTING] == ["landed", "landed"]

    def test_an_engineer_who_is_asked_for_changes_says_that_it_is_a_script(self, acme):
        acme.patch(f"/issues/{FOR_APPROVAL['id']}", status="todo", comment="Make it a week.")

        acme.wait_until_only_the_board_can_help()

        assert any("cannot write anything new" in comment["body"] for comment in acme.comments(FOR_APPROVAL))

    def test_the_watcher_approves_a_diff_and_it_reaches_main(self, acme, tmp_path):
        changes = acme.get(f"/issues/{FOR_APPROVAL['id']}/changes")
        assert [file["path"] for file in changes["files"]] == ["invoicing/fees.py", "tests/test_fees.py"]
        assert changes["check"]["status"] == "passed"

        acme.approve_the_late_fee()

        assert "Author: Backend Engineer" in subprocess.check_output(acme.log_command, text=True)
        subprocess.run(["git", "clone", "--quiet", acme.log_command[2], tmp_path], check=True)
        tests = subprocess.run([sys.executable, "-m", "unittest"], cwd=tmp_path, capture_output=True, text=True)
        assert (tests.returncode, "Ran 10 tests" in tests.stderr) == (0, True), tests.stderr

    def test_the_projects_own_test_finds_nothing_wrong(self, acme):
        [project] = acme.get("{C}/projects")

        assert {check["level"] for check in acme.post(f"/projects/{project['id']}/test")["checks"]} == {"ok"}

    def test_no_run_fails_and_no_breaker_trips(self, acme):
        assert {(run["status"], run["silent"]) for run in acme.morning} == {("succeeded", False)}
        assert acme.get("{C}/activity?action=issue.breaker_tripped") == []
        assert acme.get("{C}/activity?action=agent.stopped") == []

    def test_a_blocker_climbs_to_the_board_and_is_finished_once_they_answer(self, acme):
        assert steps(acme, FOR_THE_BOARD)[1:] == [
            ("Backend Engineer", "blocked"),
            ("CTO", "escalated"),
            ("CEO", "escalated"),
        ]

        acme.post(f"/issues/{FOR_THE_BOARD['id']}/comments", body="Yes, upgrade.")

        acme.wait_for_status(FOR_THE_BOARD, "done")
        acme.wait_for_status(ANNOUNCEMENT, "done")

    def test_what_the_watcher_adds_or_reassigns_gets_done(self, acme):
        agents = {agent["urlKey"]: agent for agent in acme.get("{C}/agents")}
        acme.post(f"/agents/{agents['cmo']['id']}/pause")
        parent = acme.task(agents["cto"], status="backlog")
        subtask = acme.task(agents["cmo"], parentId=parent["id"])
        acme.patch(f"/issues/{parent['id']}", status="todo")
        acme.wait_for_status(parent, "blocked")

        acme.patch(f"/issues/{subtask['id']}", assigneeAgentId="backend-engineer")

        acme.wait_for_status(parent, "done")
        assert acme.read(subtask)["status"] == "done"
        acme.post(f"/agents/{agents['cmo']['id']}/resume")


@pytest.mark.slow
def test_a_restarted_demo_carries_on_after_its_virtualenv_has_moved(tmp_path):
    old_place = tmp_path / "old venv"
    old_place.symlink_to(sys.prefix)
    with Instance(tmp_path, demo=True, PAPERCLIP_DEMO_SPEED="4").already_migrated() as demo:
        demo.launch(
            "demo", "--port", str(demo.port), program=(old_place / "bin" / Path(sys.executable).name, PAPERCLIP)
        )
        demo.wait_for("Sign in")
        with watching(demo) as acme:
            assert acme.get("{C}/agents")[0]["adapterConfig"]["command"].startswith(str(old_place))
            acme.wait_for_status(FOR_THE_CTO, "in_progress")
    old_place.unlink()

    with serving(tmp_path, demo=True, PAPERCLIP_DEMO_SPEED="200") as demo, watching(demo) as acme:
        acme.wait_until_only_the_board_can_help()
        acme.approve_the_late_fee()
        assert len(acme.get("{C}/issues")) == 25
        assert {run["status"] for run in acme.runs()} == {"interrupted", "succeeded"}


@pytest.fixture
def data_dir(db, settings, tmp_path):
    settings.DATA_DIR = tmp_path / "my data"
    settings.DATA_DIR.mkdir()
    return settings.DATA_DIR


def test_the_sample_company_makes_none_of_the_usual_mistakes(data_dir):
    prepare_demo()
    company = seed_demo()

    assert Counter(company.agents.values_list("role", flat=True)) == {"ceo": 1, "cto": 1, "cmo": 1, "engineer": 2}
    assert set(company.agents.values_list("title", flat=True)) == {"Scripted agent"}
    assert (company.goals.count(), company.tasks.exclude(goal=None).count()) == (2, 24)
    assert company_warnings(company) == []
    assert not Wake.objects.exists()


def test_seeding_again_changes_nothing_and_keeps_the_watchers_edits(data_dir):
    prepare_demo()
    agents, project = seed_demo().agents, Project.objects.get()
    update_project(actor=SYSTEM, project_id=project.id, name="Mine", check_command="make test")
    terminate_agent(actor=SYSTEM, agent_id=agents.get(role="cmo").id)
    update_agent(actor=SYSTEM, agent_id=agents.get(role="cto").id, adapter_config={"command": "mine", "args": []})
    history = Activity.objects.count()

    prepare_demo()

    assert Activity.objects.count() == history
    assert Project.objects.get().check_command == "make test"
    assert agents.get(role="cto").adapter_config["command"] == "mine"


@pytest.mark.parametrize("version", [None, "2.34.1"])
def test_without_a_recent_git_the_code_is_left_out_until_there_is_one(data_dir, tmp_path, monkeypatch, version):
    if version:
        (tmp_path / "git").write_text(f"#!/bin/sh\necho git version {version}")
        (tmp_path / "git").chmod(0o755)
    with monkeypatch.context() as machine:
        machine.setenv("PATH", str(tmp_path))
        said = prepare_demo()
    company = seed_demo()

    assert said.startswith("The demo leaves out its repository")
    assert said.endswith("they need git 2.38 or newer.")
    assert (company.tasks.count(), company.projects.count()) == (20, 0)

    prepare_demo()

    assert company.tasks.filter(project=company.projects.get(), status="todo").exclude(goal=None).count() == 4


def test_the_project_follows_a_data_directory_that_has_moved(data_dir, settings, tmp_path):
    prepare_demo()
    settings.DATA_DIR = data_dir.rename(tmp_path / "new place")

    prepare_demo()

    assert {finding.level for finding in examine_repository(Project.objects.get())} == {"ok"}


@pytest.mark.parametrize("speed", ["fast", "0", "1.5", "1001"])
def test_a_bad_speed_is_refused_by_name(db, monkeypatch, speed):
    monkeypatch.setenv("PAPERCLIP_DEMO_SPEED", speed)

    with pytest.raises(StackError, match="PAPERCLIP_DEMO_SPEED must be a whole number"):
        seed_demo()
