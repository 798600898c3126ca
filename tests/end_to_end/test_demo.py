import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from agents.actor import SYSTEM
from agents.models import Activity, Wake
from paperclip.company.services.agents import terminate_agent, update_agent
from paperclip.demo.seed import seed_demo
from paperclip.stack.errors import StackError
from tasks.queries.warnings import company_warnings
from tests.end_to_end.company import Company, eventually
from tests.stack.instance import PAPERCLIP, Instance, serving
from tests.world import ok

OFFERED, FOR_THE_BOARD, FOR_THE_CTO, SENT_BACK, DELEGATING, ANNOUNCEMENT = (
    {"id": f"ACME-{number}"} for number in (1, 2, 7, 8, 12, 17)
)
# At speed the first timer falls due while the web server is starting, and agents that meet it down are put off.
SEED_PAUSED = """
from paperclip.stack import environment, startup
with environment.instance(demo=True), startup.migrated():
    from agents.models import Company
    from paperclip.demo.seed import seed_demo
    Company.objects.filter(id=seed_demo().id).update(status="paused")
"""


@contextmanager
def watching(demo):
    with demo.client() as client:
        yield Company(client, ok(client.get("/api/companies"))[0])


def wait_until_only_the_board_can_help(acme):
    def open_tasks():
        tasks = acme.get("{C}/issues")
        return {task["identifier"]: task["waitingOn"]["type"] for task in tasks if task["status"] != "done"}

    eventually(open_tasks, lambda left: left == {FOR_THE_BOARD["id"]: "board", ANNOUNCEMENT["id"]: "tasks"}, 120)
    eventually(lambda: acme.get("{C}/live-runs"), lambda live: not live)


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
    seeded = demo.run(program=(sys.executable, "-c", SEED_PAUSED))
    assert seeded.returncode == 0, seeded.stderr
    with demo, watching(demo.start()) as acme:
        acme.patch("{C}", status="active")
        wait_until_only_the_board_can_help(acme)
        acme.morning = acme.runs()
        yield acme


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
    with Instance(tmp_path, demo=True, PAPERCLIP_DEMO_SPEED="4") as demo:
        demo.launch(
            "demo", "--port", str(demo.port), program=(old_place / "bin" / Path(sys.executable).name, PAPERCLIP)
        )
        demo.wait_for("Sign in")
        with watching(demo) as acme:
            assert acme.get("{C}/agents")[0]["adapterConfig"]["command"].startswith(str(old_place))
            acme.wait_for_status(FOR_THE_CTO, "in_progress")
    old_place.unlink()

    with serving(tmp_path, demo=True, PAPERCLIP_DEMO_SPEED="200") as demo, watching(demo) as acme:
        wait_until_only_the_board_can_help(acme)
        assert len(acme.get("{C}/issues")) == 21
        assert {run["status"] for run in acme.runs()} == {"interrupted", "succeeded"}


def test_the_sample_company_makes_none_of_the_usual_mistakes(db):
    company = seed_demo()

    assert Counter(company.agents.values_list("role", flat=True)) == {"ceo": 1, "cto": 1, "cmo": 1, "engineer": 2}
    assert set(company.agents.values_list("title", flat=True)) == {"Scripted agent"}
    assert (company.goals.count(), company.tasks.exclude(goal=None).count()) == (2, 20)
    assert company_warnings(company) == []
    assert not Wake.objects.exists()


def test_seeding_again_changes_nothing_and_keeps_the_watchers_edits(db):
    agents = seed_demo().agents
    terminate_agent(actor=SYSTEM, agent_id=agents.get(role="cmo").id)
    update_agent(actor=SYSTEM, agent_id=agents.get(role="cto").id, adapter_config={"command": "mine", "args": []})
    history = Activity.objects.count()

    seed_demo()

    assert Activity.objects.count() == history
    assert agents.get(role="cto").adapter_config["command"] == "mine"


@pytest.mark.parametrize("speed", ["fast", "0", "1.5", "1001"])
def test_a_bad_speed_is_refused_by_name(db, monkeypatch, speed):
    monkeypatch.setenv("PAPERCLIP_DEMO_SPEED", speed)

    with pytest.raises(StackError, match="PAPERCLIP_DEMO_SPEED must be a whole number"):
        seed_demo()
