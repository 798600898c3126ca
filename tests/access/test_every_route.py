"""Walks the URL map, so a new route, page or admin list is tested here whether or not anyone remembers to."""

import re
import uuid

import pytest
from django.contrib import admin
from django.test import Client
from django.urls import reverse

from agents.models import MemberRole
from agents.services.credentials import create_board_token
from paperclip.dashboard import urls as pages
from paperclip.lib.rest.serializers import shared_serializer
from tests.access.things import (
    ENDPOINTS,
    PARAMETER,
    PLANTED,
    REACH_OUT,
    address,
    body_for,
    missing,
    send,
    things_of,
    undone,
)
from tests.world import Api, ok

OPEN_TO_ALL = {"get_health", "get_skill"}
OPEN_PAGES = {"login", "login/<str:token>"}
# All that an agent may do about a colleague in another team, that colleague's work, and the company.
OPEN_TO_A_PEER = OPEN_TO_ALL | {
    *("get_me", "get_inbox", "get_agent", "list_agents", "get_org_chart", "create_agent", "hire_agent"),
    *("get_company", "get_dashboard", "list_board_members", "list_warnings", "list_activity"),
    *("list_goals", "get_goal", "create_goal", "update_goal", "list_goal_progress", "get_goal_progress"),
    *("list_projects", "get_project", "create_project", "update_project", "list_labels", "create_label"),
    *("list_tasks", "create_task", "list_runs", "list_live_runs", "list_routines", "create_routine"),
    *("list_skills", "read_skill", "list_my_skills", "list_own_secrets"),
    *("list_approvals", "request_approval", "report_cost", "get_cost_summary", "get_budget_overview"),
    *(endpoint.handler.__name__ for route, endpoint in ENDPOINTS if "/costs/by-" in route),
}
READ_BY_MEMBERS = {"get_run", "get_run_log", "list_run_events"}
READ_BY_ADMINS = {
    *("get_channel", "get_secret", "get_webhook", "list_agent_keys", "list_channels", "list_deliveries"),
    *("list_secrets", "list_webhook_deliveries", "list_webhooks"),
}
COMMENTS = {"create_comment", "comment_on_approval"}
WORK = {
    *("accept_question", "add_work_product", "approve_approval", "ask_question", "attach_file", "cancel_run"),
    *("check_out_task", "create_goal", "create_label", "create_project", "create_routine", "create_subtask"),
    *(
        "create_task",
        "create_trigger",
        "end_agents_cool_down",
        "escalate_task",
        "invoke_heartbeat",
    ),
    *("retry_gate", "waive_check"),
    *("link_approval", "pause_agent", "put_document", "reject_approval", "reject_question", "release_task"),
    *("remove_attachment", "remove_document", "request_approval", "request_revision_approval", "respond_question"),
    *("restore_revision", "resubmit_approval", "resume_agent", "run_routine", "unlink_approval", "update_goal"),
    *("update_label", "update_project", "update_routine", "update_task", "wake_agent", "withdraw_question"),
}
# An id in a body, by how its key ends.
BODY_IDS = {
    "agentid": "agents",
    "reportsto": "agents",
    "scopeid": "agents",
    "goalid": "goals",
    "projectid": "projects",
    "issueid": "issues",
    "parentid": "issues",
    "labelid": "labels",
    "runid": "heartbeat-runs",
    "approvalid": "approvals",
    "attachmentid": "attachments",
    "revisionid": "revisions",
    "triggerid": "routine-triggers",
}


@pytest.fixture
def things(world):
    return things_of(world)


def name_of(endpoint):
    return endpoint.handler.__name__


def outcome(reply):
    return reply.status_code, reply.json()["code"] if reply.status_code >= 400 else None


def walk(client, things):
    return {
        name_of(endpoint): send(client, endpoint, address(route, things), body_for(endpoint, things))
        for route, endpoint in ENDPOINTS
    }


def test_nobody_gets_401_everywhere(things):
    assert {name for name, reply in walk(Client(), things).items() if reply.status_code != 401} == OPEN_TO_ALL


@pytest.mark.parametrize("who", ["member", "agent"])
def test_another_company_finds_nothing_there(things, other_world, who):
    client = (other_world.board if who == "member" else other_world.run(other_world.ceo)).client
    theirs, nobodys = walk(client, things), walk(client, missing(things))
    own_company = {"companies": str(other_world.company.id)}
    mixed = walk(client, things | own_company)
    for route, endpoint in ENDPOINTS:
        name = name_of(endpoint)
        if PARAMETER.search(route):
            assert outcome(theirs[name]) == outcome(nobodys[name]), name
            assert theirs[name].status_code in (401, 403, 404), (name, theirs[name].content)
        if len(PARAMETER.findall(route)) > 1:
            assert mixed[name].status_code in (401, 403, 404), name
        if name != "request_approval":  # it is sent the word
            assert PLANTED.encode() not in theirs[name].content + mixed[name].content, name


def test_a_peer_may_do_only_what_is_listed(world, things):
    replies = walk(world.run(world.designer).client, things)
    assert {name for name, reply in replies.items() if reply.status_code < 400} == OPEN_TO_A_PEER
    assert [name for name, reply in replies.items() if reply.status_code == 400 or reply.status_code >= 500] == []
    for name in ("list_tasks", "list_approvals", "list_routines", "list_warnings"):
        assert PLANTED.encode() not in replies[name].content, name
    history = replies["list_activity"].json()
    assert {entry["entityType"] for entry in history if PLANTED in str(entry)} <= {"goal", "project", "label"}


def test_each_role_may_call_only_its_routes(world, things):
    """A route that is not listed here must be closed to all but admins, or be a read."""
    ok(world.board.patch("/agents/backend", instructions="Only for admins."))
    clients = {role: Api(create_board_token(world.person(role))[1]).client for role in MemberRole.values}
    replies = {role: walk(client, things) for role, client in clients.items()}
    reads = {name_of(endpoint) for _, endpoint in ENDPOINTS if endpoint.method == "get"}
    # These are for agents, for callers from outside or for nobody, so they refuse every person alike.
    for_others = {name for name, reply in replies["admin"].items() if reply.status_code in (401, 403, 405)}
    may = reads - READ_BY_MEMBERS - READ_BY_ADMINS | {"create_board_token", "revoke_board_token", "delete_task"}
    for role, more in [("viewer", set()), ("commenter", COMMENTS), ("member", WORK | READ_BY_MEMBERS)]:
        may |= more
        allowed = {name for name, reply in replies[role].items() if outcome(reply) != (403, "role_required")}
        assert allowed - for_others == may - for_others, role
        assert replies[role]["get_agent"].json()["instructions"] is None
    assert [name for name, reply in replies["admin"].items() if outcome(reply)[1] == "role_required"] == []


def test_a_foreign_id_in_a_body_acts_like_a_missing_one(world, things, other_world):
    foreign, tried = things_of(other_world), 0
    for route, endpoint in ENDPOINTS:
        if endpoint.body is None or REACH_OUT.search(route):
            continue
        for key in filter(re.compile(r"(Id|Ids|reportsTo)$").search, shared_serializer(endpoint.body).fields):
            if key in ("assigneeUserId", "selectedOptionIds"):
                continue  # not UUIDs
            kind = next(
                kind
                for ending, kind in BODY_IDS.items()
                if key.lower().removesuffix("s").endswith(ending) or key.lower() == ending
            )
            kind = "goals" if key == "parentId" and "goal" in route else kind
            foreign_reply, missing_reply = (
                send(
                    world.board.client,
                    endpoint,
                    address(route, things),
                    body_for(endpoint, things) | {key: [value] if key.endswith("Ids") else value},
                )
                for value in (foreign[kind], str(uuid.uuid4()))
            )
            assert outcome(foreign_reply) == outcome(missing_reply), (name_of(endpoint), key)
            assert foreign_reply.status_code != 400, (name_of(endpoint), key, foreign_reply.content)
            assert foreign[kind].encode() not in foreign_reply.content or foreign_reply.status_code >= 400
            tried += 1
    assert tried > 50


def signed_in(world):
    client = Client()
    client.force_login(world.user)
    return client


def visit(client, path):
    with undone():
        return [client.get(path).status_code, client.post(path).status_code]


def test_every_page_is_for_its_own_board(world, things, other_world):
    agent, outsider = world.run(world.ceo).client, signed_in(other_world)
    for pattern in pages.company_pages:
        route = str(pattern.pattern)
        path = address(route, things)
        for client in (Client(), agent):
            assert client.get(f"/ACME/{path}").url.startswith("/login?"), route
        assert visit(outsider, f"/ACME/{path}") == [404, 404], route
        if "<" in route:
            assert outsider.get(f"/GLX/{path}").status_code == 404, route
        else:
            assert PLANTED.encode() not in outsider.get(f"/GLX/{path}?q={PLANTED[:-1]}").getvalue(), route
    for pattern in pages.urlpatterns:
        route = str(pattern.pattern)
        if hasattr(pattern, "name") and route not in OPEN_PAGES:
            reply = Client().post("/" + re.sub("<.*>", "x", route))
            assert (reply.status_code, reply.url.partition("?")[0]) == (302, "/login"), route


def test_every_admin_page_is_for_its_own_board(world, things, other_world):
    own, outsider, agent = signed_in(world), signed_in(other_world), world.run(world.ceo).client
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        listing = reverse(f"{name}_changelist")
        for client in (Client(), agent):
            assert client.get(listing).url.startswith("/admin/login/"), name
        seen = own.get(listing)
        if seen.status_code == 403:  # for the instance's owner alone
            assert outsider.get(listing).status_code == 403
            continue
        assert PLANTED.encode() not in outsider.get(listing).content, name
        for row in seen.context["cl"].queryset[:1]:
            for page in ("change", "history", "delete"):
                assert set(visit(outsider, reverse(f"{name}_{page}", args=[row.pk]))) <= {302, 403, 404}, (name, page)
            assert visit(own, reverse(f"{name}_change", args=[row.pk]))[0] == 200, name
