"""The Node Paperclip's own MCP server, unmodified."""

import json
import re
from pathlib import Path

import pytest

from tests.compat.office import connect, ids

pytestmark = pytest.mark.compat

WORKSPACE_TOOLS = {"GetIssueWorkspaceRuntime", "WaitForIssueWorkspaceService", "ControlIssueWorkspaceServices"}
OPTIONS = [{"id": "red", "label": "Red"}, {"id": "blue", "label": "Blue"}]


@pytest.fixture
def ada(office):
    with connect(office.as_ada()) as tools:
        yield tools


def test_every_tool_is_called_here_but_those_for_workspace_services(ada):
    called = set(re.findall(r'\b(?:ada|board)\(\s*"(\w+)"', Path(__file__).read_text(encoding="utf-8")))
    assert ada.names() - called == WORKSPACE_TOOLS


def test_the_company_is_read(office, ada):
    company = office.board.id
    assert ada("Me")["id"] == office.ada["id"]
    assert ids(ada("ListAgents")) == [office.lead["id"], office.ada["id"]]
    assert ada("GetAgent", agentId="lead", companyId=company)["id"] == office.lead["id"]
    assert ids(ada("ListProjects")) == [office.project["id"]]
    assert ada("GetProject", projectId="web-site", companyId=company)["id"] == office.project["id"]
    assert ids(ada("ListGoals")) == [office.goal["id"]]
    assert ada("GetGoal", goalId=office.goal["id"])["title"] == "Launch"


def test_a_task_is_taken_delegated_and_finished(office, ada):
    ref = office.ref
    assert [(item["identifier"], item["dependencyReady"]) for item in ada("InboxLite")] == [(ref, True)]
    ada("CheckoutIssue", issueId=ref)
    assert office.state("status", "checkoutRunId") == ("in_progress", office.run["id"])
    child = ada("CreateIssue", title="Check it", parentId=office.task["id"], assigneeAgentId=office.lead["id"])
    assert office.state("status", "goalId", task=child) == ("todo", office.goal["id"])
    assert ids(ada("GetIssue", issueId=child["identifier"])["ancestors"]) == [office.task["id"]]
    assert ada.refused("CheckoutIssue", issueId=child["id"]) == (409, "not_yours")
    assert ada.refused("UpdateIssue", issueId=ref, status="done", comment="Done.") == (422, "open_subtasks")

    ada("UpdateIssue", issueId=child["id"], status="cancelled", comment="I checked it myself.")
    ada("UpdateIssue", issueId=ref, status="done", comment="Done.")
    assert office.state("status") == ("done",)
    assert ada.refused("AddComment", issueId=ref, body="There is more.", resume=True)[0] == 403


def test_tasks_are_filtered(office, ada):
    label = office.board.post("{C}/labels", name="Bug", color="#ff0000")
    [person] = office.board.get("{C}/members")
    other = ada("CreateIssue", title="Paint the shed", labelIds=[label["id"]])
    for filters, task in [
        ({"status": "todo,blocked"}, office.task),
        ({"projectId": office.project["id"]}, office.task),
        ({"assigneeAgentId": office.ada["id"], "originKind": "manual", "includeRoutineExecutions": True}, office.task),
        ({"touchedByUserId": person["id"]}, office.task),
        ({"labelId": label["id"], "participantAgentId": office.ada["id"]}, other),
        ({"q": "shed"}, other),
    ]:
        assert ids(ada("ListIssues", **filters)) == [task["id"]], filters
    assert ada.refused("ListIssues", unreadForUserId=person["id"]) == (400, "unknown_filter")


def test_comments_and_release(office, ada):
    ref = office.ref
    asked = office.board.post(f"/issues/{ref}/comments", body="How is it going?")
    assert ada("GetHeartbeatContext", issueId=ref, wakeCommentId=asked["id"])["wakeComment"] == asked
    ada("CheckoutIssue", issueId=ref)
    assert ada.refused("ReleaseIssue", issueId=ref) == (422, "comment_required")
    said = ada("AddComment", issueId=ref, body="It needs a designer.")
    assert ids(ada("ListComments", issueId=ref, after=asked["id"], order="asc", limit=5)) == [said["id"]]
    assert ada("GetComment", issueId=ref, commentId=said["id"])["body"] == "It needs a designer."
    ada("ReleaseIssue", issueId=ref)
    assert office.state("status", "assigneeAgentId") == ("todo", office.lead["id"])


def test_documents(office, ada):
    plan = {"issueId": office.ref, "key": "plan"}
    first = ada("UpsertIssueDocument", **plan, title="Plan", body="One")["latestRevisionId"]
    assert ada.refused("UpsertIssueDocument", **plan, body="Blind") == (409, "stale_revision")
    ada("UpsertIssueDocument", **plan, body="Two", baseRevisionId=first, changeSummary="Shorter")
    assert [one["body"] for one in ada("ListDocuments", issueId=office.ref)] == ["Two"]
    ada("RestoreIssueDocumentRevision", **plan, revisionId=first)
    assert ada("GetDocument", **plan)["body"] == "One"
    assert [one["body"] for one in ada("ListDocumentRevisions", **plan)] == ["One", "Two", "One"]


def answer(office, question, verb, **body):
    assert office.state("status") == ("blocked",)
    return office.board.post(f"/issues/{office.ref}/interactions/{question['id']}/{verb}", **body)["result"]


def test_a_confirmation(office, ada):
    request = {"issueId": office.ref, "idempotencyKey": "ship", "payload": {"version": 1, "prompt": "Ship it?"}}
    asked = ada("RequestConfirmation", **request)
    assert ada("RequestConfirmation", **request)["id"] == asked["id"]
    assert answer(office, asked, "reject", reason="Not on a Friday.")["reason"] == "Not on a Friday."
    assert [item["action"] for item in ada("InboxLite")] == ["resume"]


def test_checkboxes(office, ada):
    payload = {"version": 1, "prompt": "Which?", "options": OPTIONS}
    asked = ada("RequestCheckboxConfirmation", issueId=office.ref, payload=payload)
    assert answer(office, asked, "accept", selectedOptionIds=["blue"])["selectedOptionIds"] == ["blue"]


def test_questions(office, ada):
    question = {"id": "colour", "prompt": "Which?", "selectionMode": "single", "options": OPTIONS}
    asked = ada("AskUserQuestions", issueId=office.ref, payload={"version": 1, "questions": [question]})
    [given] = answer(office, asked, "respond", answers=[{"questionId": "colour", "optionIds": ["red"]}])["answers"]
    assert given["optionIds"] == ["red"]


def test_suggested_tasks(office, ada):
    payload = {"version": 1, "tasks": [{"clientKey": "docs", "title": "Write the docs"}]}
    [made] = answer(office, ada("SuggestTasks", issueId=office.ref, payload=payload), "accept")["createdTasks"]
    assert office.state("title", "parentId", task={"id": made["issueId"]}) == ("Write the docs", office.task["id"])


def test_an_approval_is_linked_and_discussed(office, ada):
    made = ada("CreateApproval", type="request_board_approval", payload={"title": "Buy the domain"})["id"]
    link = {"issueId": office.ref, "approvalId": made}
    ada("LinkIssueApproval", **link)
    assert ids(ada("ListIssueApprovals", issueId=office.ref)) == ids(ada("ListApprovals", status="pending")) == [made]
    assert ids(ada("GetApprovalIssues", approvalId=made)) == [office.task["id"]]
    ada("AddApprovalComment", approvalId=made, body="It is $12.")
    assert [one["body"] for one in ada("ListApprovalComments", approvalId=made)] == ["It is $12."]
    ada("UnlinkIssueApproval", **link)
    assert office.board.get(f"/issues/{office.ref}/approvals") == []


def test_approvals_are_decided(office, ada):
    wanted, unwanted = office.approval()["id"], office.approval("Buy a printer")["id"]
    assert ada.refused("ApprovalDecision", approvalId=wanted, action="approve") == (403, "board_only")
    with connect(office.as_board()) as board:
        board("ApprovalDecision", approvalId=wanted, action="requestRevision", decisionNote="Which one?")
        assert ada("GetApproval", approvalId=wanted)["status"] == "revision_requested"
        ada("ApprovalDecision", approvalId=wanted, action="resubmit", payloadJson='{"title": "Buy acme.example"}')
        board("ApprovalDecision", approvalId=wanted, action="approve")
        board("ApprovalDecision", approvalId=unwanted, action="reject")
    decided = [(one["title"], one["status"]) for one in office.board.get("{C}/approvals")]
    assert decided == [("Buy a printer", "rejected"), ("Buy acme.example", "approved")]


def test_any_other_request(office, ada):
    cost = {"provider": "anthropic", "model": "claude-sonnet-4-5", "costCents": 12, "agentId": office.ada["id"]}
    ada("ApiRequest", method="POST", path=f"/companies/{office.board.id}/cost-events", jsonBody=json.dumps(cost))
    assert office.board.get("{C}/costs/summary")["spendCents"] == 12
    assert ada.refused("ApiRequest", method="DELETE", path=f"/issues/{office.ref}") == (422, "never_deleted")
