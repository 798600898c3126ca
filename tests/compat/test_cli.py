"""The Node Paperclip's own `paperclipai`, unmodified."""

import json
import shlex

import pytest

from tests.compat import install
from tests.compat.office import Cli, ids
from tests.end_to_end.company import python

pytestmark = pytest.mark.compat


def test_tasks_are_created_and_listed(office):
    board, company = Cli(office.as_board()), office.board.id
    given = {"description": "Both themes.", "status": "backlog", "priority": "high", "billing_code": "web"}
    links = {"assignee_agent_id": office.lead["id"], "parent_id": office.task["id"], "goal_id": office.goal["id"]}
    made = board("issue create", company_id=company, title="Draw the logo", **given, **links)
    fields = ["description", "status", "priority", "billingCode", "assigneeAgentId", "parentId", "goalId"]
    assert office.state(*fields, task=made) == (*given.values(), *links.values())

    office.board.task(office.ada)
    narrowed = {"status": "todo,blocked", "assignee_agent_id": office.ada["id"], "project_id": office.project["id"]}
    assert ids(board("issue list", company_id=company, **narrowed)) == [office.task["id"]]
    [line] = board.text("issue list", company_id=company, match="logo").splitlines()
    assert made["identifier"] in line


def test_an_agent_does_a_task(office):
    ada, ref = Cli(office.as_ada()), office.ref
    assert ids(ada("agent me")["chainOfCommand"]) == [office.lead["id"]]
    assert ids(ada("agent inbox")) == [office.task["id"]]
    ada("issue checkout", ref, agent_id=office.ada["id"])
    assert office.state("status", "checkoutRunId") == ("in_progress", office.run["id"])
    assert ada("issue heartbeat-context", ref)["goal"]["title"] == "Launch"
    ada("issue document:put", ref, "plan", body="# Plan")
    assert ada("issue get", ref.lower())["planDocument"]["body"] == "# Plan"

    assert "comment" in ada.refused("issue update", ref, status="done")
    ada("issue update", ref, status="done", priority="low", comment="Fixed and checked.")
    assert office.state("status", "priority") == ("done", "low")
    assert [comment["createdByRunId"] for comment in office.board.comments(office.task)] == [office.run["id"]]


def test_an_agent_comments_and_then_releases(office):
    ada, ref = Cli(office.as_ada()), office.ref
    first = office.board.post(f"/issues/{ref}/comments", body="Start with the form.")
    ada("issue checkout", ref, agent_id=office.ada["id"])
    assert "comment" in ada.refused("issue release", ref)
    said = ada("issue comment", ref, body="This needs a designer.")
    ada("issue release", ref)
    assert office.state("status", "assigneeAgentId", "checkoutRunId") == ("todo", office.lead["id"], None)

    office.board.post(f"/issues/{ref}/comments", body="Understood.")
    page = Cli(office.as_board())("issue comments", ref, after_comment_id=first["id"], order="asc", limit=1)
    assert [(one["id"], one["authorAgentId"]) for one in page] == [(said["id"], office.ada["id"])]


def test_agents_are_read_and_given_a_key(office):
    board, company = Cli(office.as_board()), office.board.id
    assert ids(board("agent list", company_id=company)) == [office.lead["id"], office.ada["id"]]
    assert board("agent get", office.ada["id"])["reportsTo"] == office.lead["id"]
    printed = board.text("agent local-cli", "ada", "--no-install-skills", company_id=company)
    exports = dict(shlex.split(line)[1].split("=", 1) for line in printed.splitlines() if line.startswith("export "))

    ada = Cli(install.environment(office.home))
    options = {"api_base": exports["PAPERCLIP_API_URL"], "api_key": exports["PAPERCLIP_API_KEY"]}
    assert ada("agent me", **options)["id"] == exports["PAPERCLIP_AGENT_ID"] == office.ada["id"]
    assert "X-Paperclip-Run-Id" in ada.refused("issue comment", office.ref, body="With no run.", **options)


def test_an_agent_is_woken(office):
    office.board.hire(python("print(os.environ['PAPERCLIP_WAKE_REASON'])"), name="Script")
    woken = Cli(office.as_board())("agent wake", "script", company_id=office.board.id, reason="look_around")
    [run] = office.board.wait_for_runs(1)
    assert (run["id"], run["status"], office.board.output(run)) == (woken["id"], "succeeded", "look_around\n")


def test_a_heartbeat_is_followed_to_its_end(office):
    # The CLI reads no more of the log once the run has ended.
    agent = office.board.hire(python("print('Looking around.'); time.sleep(5)"))
    printed = Cli(office.as_board()).text("heartbeat run", agent_id=agent["id"], timeout_ms=120_000)
    assert printed.count("Looking around.") == 1
    assert f"Run {office.board.runs()[0]['id']} completed with status succeeded" in printed


def test_an_agent_follows_its_own_heartbeat_to_a_failure(office):
    agent = office.board.hire(python("sys.exit(3)"))
    own = Cli(office.environment(office.key_for(agent)))
    assert "skipped" in own.text("heartbeat run", agent_id=agent["id"])
    office.board.patch(f"/agents/{agent['id']}", runtimeConfig={"heartbeat": {"enabled": False, "proactive": True}})
    ended = own.run("heartbeat run", agent_id=agent["id"], timeout_ms=120_000)
    assert (ended.returncode, [run["exitCode"] for run in office.board.runs()]) == (1, [3]), ended.stdout
    assert "completed with status failed" in ended.stdout


def test_a_launched_agent_uses_the_cli_with_the_environment_that_it_is_given(office):
    script = """
        import json, subprocess
        def cli(*arguments):
            return json.loads(subprocess.check_output([os.environ["CLI"], *arguments, "--json"]))
        ref = cli("agent", "inbox")[0]["identifier"]
        cli("issue", "checkout", ref, "--agent-id", os.environ["PAPERCLIP_AGENT_ID"])
        cli("issue", "update", ref, "--status", "done", "--comment", "Done through the CLI.")
    """
    environment = install.environment(office.home) | {"CLI": str(install.program("paperclipai"))}
    paths = {"readPaths": [str(install.reference_dir())], "writePaths": [str(office.home)]}
    run, task = office.board.run_once(python(script, env=environment, **paths))
    assert (run["status"], *office.state("status", task=task)) == ("succeeded", "done")


def test_goals(office):
    board, company = Cli(office.as_board()), office.board.id
    made = board("goal create", company_id=company, title="Grow", level="team")
    board("goal update", made["id"], status="active")
    stored = office.board.get(f"/goals/{made['id']}")
    assert (stored["title"], stored["level"], stored["status"]) == ("Grow", "team", "active")
    assert board("goal get", made["id"]) == stored
    assert ids(board("goal list", company_id=company)) == [office.goal["id"], made["id"]]


def test_an_approval_is_revised_and_approved(office):
    board, ada, company = Cli(office.as_board()), Cli(office.as_ada()), office.board.id
    request = {"type": "approve_ceo_strategy", "payload": json.dumps({"title": "Go abroad"})}
    made = ada("approval create", company_id=company, issue_ids=office.task["id"], **request)["id"]
    assert office.state("status") == ("blocked",)
    ada("approval comment", made, body="It pays back in a year.")
    assert [one["body"] for one in office.board.get(f"/approvals/{made}/comments")] == ["It pays back in a year."]
    assert "Only the Board" in ada.refused("approval approve", made)

    board("approval request-revision", made, decision_note="One country.")
    assert ada("approval get", made)["decisionNote"] == "One country."
    ada("approval resubmit", made, payload=json.dumps({"title": "Go to Spain"}))
    board("approval approve", made, decision_note="Go.")
    stored = office.board.get(f"/approvals/{made}")
    assert (stored["status"], stored["payload"], stored["decisionNote"]) == (
        "approved",
        {"title": "Go to Spain"},
        "Go.",
    )


def test_approvals_are_rejected_and_listed(office):
    board, unwanted, _ = Cli(office.as_board()), office.approval(), office.approval("Buy a printer")
    board("approval reject", unwanted["id"])
    assert ids(board("approval list", company_id=office.board.id, status="rejected")) == [unwanted["id"]]


def test_activity_and_the_dashboard(office):
    board, company = Cli(office.as_board()), office.board.id
    Cli(office.as_ada())("issue checkout", office.ref, agent_id=office.ada["id"])
    history = board("activity list", company_id=company, agent_id=office.ada["id"], entity_type="issue")
    assert [(entry["action"], entry["entityId"]) for entry in history] == [("issue.checked_out", office.task["id"])]
    summary = board("dashboard get", company_id=company)
    assert summary["tasks"] == {"open": 1, "inProgress": 1, "blocked": 0, "done": 0}
    assert summary["agents"] == {"active": 1, "running": 1, "paused": 0, "error": 0}
