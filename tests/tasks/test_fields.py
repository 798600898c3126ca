"""Every editable field of a task works through every interface, unless it is listed here as left out on purpose.

Each interface is given a value for all that it offers. Then the tasks are read, to see which fields arrived.
"""

import inspect
import io

import pytest

from paperclip.lib.rest.serializers import shared_serializer
from paperclip.mcp.session import Session
from paperclip.mcp.tools import Tools
from paperclip.transfer.csv.importing import import_tasks
from paperclip.transfer.exporting.company import export_company
from tasks.models import Task
from tasks.serializers.bodies import TaskPatch
from tasks.services.editing import EDITED_COLUMNS
from tests.admin.support import TASKS, Admin
from tests.pages.support import Member, url_of
from tests.transfer.support import bring_in
from tests.world import BRIEF, id_of, ok

FIELDS = {*EDITED_COLUMNS, "blocker_ids"}
# People and agents do not edit these. They follow from what happens to the task.
KEPT_BY_THE_SERVER = """
    id created_at updated_at company_id number identifier ancestor_ids brief_is_vague status priority_rank has_links
    has_materials comment_count created_by_agent_id created_by_user_id created_by_run_id origin_id request_depth
    requester_id receiver_id checkout_run_id checked_out_at worker_ids past_assignee_ids participant_ids started_at
    completed_at cancelled_at ready waiting_on waiting_agent_id waiting_reason waiting_since check_at blocked_at
    blocked_reason blocked_run_id context_used_run_id waits_on_request open_requests unblock_descriptor
    policy_author_id review_stage review_outcome changes_requested_count breaker times_blocked returns failed_runs
    agent_wakes runs_without_progress bypass_attempts delivery has_branch
"""
LEFT_OUT = {
    "api": {},
    "pages": {},
    "package": {},
    "mcp": {
        "assignee_user_id": "An agent reaches a person by blocking its task.",
        "offered_to_ids": "Each parameter costs tokens on every turn, and agents delegate to one colleague.",
        "project_id": "A subtask inherits it.",
        "billing_code": "A subtask inherits it, and work for another team gets one by itself.",
        "label_ids": "No tool lists the labels.",
        "execution_policy": "An agent asks for a review by moving its task to in_review.",
    },
    "admin": {},
    "csv": {
        "label_ids": "The import reads labels, but the list's download has no column for them.",
        "offered_to_ids": "A row has one assignee.",
        "execution_policy": "A policy does not fit in a cell.",
    },
}


def fields_set_on(tasks):
    """The fields that one of these tasks has, beyond what a task is given by default."""
    tasks, blank = list(tasks), Task()
    arrived = {name for name in EDITED_COLUMNS for task in tasks if getattr(task, name) != getattr(blank, name)}
    return arrived | {"blocker_ids" for task in tasks if task.dependencies.exists()}


@pytest.fixture
def others(world):
    """Rows for a task to refer to. The tasks among them have nothing to pass on but their titles."""
    return {
        "goal": world.goal("Launch"),
        "project": ok(world.board.post("{C}/projects", name="Site")),
        "label": ok(world.board.post("{C}/labels", name="Bug")),
        "parent": world.task(title="Parent", description=""),
        "blocker": world.task(title="Blocker", description=""),
    }


def through_the_api(world, others):
    details = {
        "title": "Sample",
        "description": BRIEF,
        "priority": "high",
        "billingCode": "ops",
        "goalId": others["goal"]["id"],
        "projectId": others["project"]["id"],
        "parentId": others["parent"]["id"],
        "labelIds": [others["label"]["id"]],
        "blockedByIssueIds": [others["blocker"]["id"]],
        "executionPolicy": {"stages": [{"type": "review"}]},
    }
    owners = {
        "assigneeAgentId": id_of(world.backend),
        "assigneeUserId": str(world.user.id),
        "offeredToAgentIds": [id_of(world.backend)],
    }
    for key, owner in owners.items():
        ok(world.board.edit(world.task(description=""), **details, **{key: owner}))
    return world.company


def through_mcp(world, others):
    run = world.run(world.ceo)

    class InProcess(Session):
        def send(self, method, path, params=None, json=None):
            query = "&".join(f"{name}={value}" for name, value in (params or {}).items())
            return ok(run.call(method.lower(), f"/{path}?{query}", json))

    arguments = {
        "title": "Sample",
        "description": BRIEF,
        "assignee": "backend",
        "priority": "high",
        "goal_id": others["goal"]["id"],
        "parent": others["parent"]["identifier"],
        "blocked_by": [others["blocker"]["identifier"]],
    }
    tools = Tools(session := InProcess("http://localhost", run.token))
    tools.create_task(**{name: arguments[name] for name in inspect.signature(tools.create_task).parameters})
    session.close()
    return world.company


def through_the_pages(world, others):
    board = Member(world.user)
    typed = {
        "title": "Sample",
        "context": BRIEF,
        "priority": "high",
        "billing_code": "ops",
        "goal_id": others["goal"]["id"],
        "project_id": others["project"]["id"],
        "parent": others["parent"]["identifier"],
        "blockers": others["blocker"]["identifier"],
        "reviewer": "manager",
    }
    for owner in ({"assignee": id_of(world.backend)}, {"assignee": world.user.id}, {"offered_to_ids": world.cto.id}):
        board.submit("/ACME/issues/new", typed | owner, title="")
    board.submit(url_of(Task.objects.latest("number")), {"ticked": others["label"]["id"]}, do="set_labels")
    return world.company


def through_the_admin(world, others):
    typed = {"title": "Sample", "description": BRIEF, "priority": "high", "billing_code": "ops"}
    typed |= {f"{name}_id": others[name]["id"] for name in ("goal", "project")}
    typed |= {"parent": others["parent"]["identifier"], "blockers": others["blocker"]["identifier"]}
    typed |= {"label_ids": [others["label"]["id"]], "reviewer": world.cmo.id}
    for owner in ({"assignee": world.backend.id}, {"assignee": world.user.id}, {"offered_to_ids": [world.cto.id]}):
        Admin(world.user).open(TASKS, world.task(description="")).save(**typed, **owner)
    return world.company


def through_a_package(world, others):
    through_the_api(world, others)
    export_company(actor=world.actor, company_id=world.company.id).write_zip(file := io.BytesIO())
    return bring_in(world, file).company


def through_csv(world, others):
    through_the_api(world, others)
    download = b"".join(Member(world.user).get("/ACME/issues.csv?q=sample").streaming_content)
    Task.objects.filter(title="Sample").update(title="Original")
    assert import_tasks(actor=world.actor, company_id=world.company.id, file=io.BytesIO(download)).mistakes == []
    return world.company


INTERFACES = {
    "api": through_the_api,
    "mcp": through_mcp,
    "pages": through_the_pages,
    "admin": through_the_admin,
    "package": through_a_package,
    "csv": through_csv,
}


def test_every_column_is_either_editable_or_kept_by_the_server():
    columns = {field.attname for field in Task._meta.concrete_fields}
    assert columns - set(KEPT_BY_THE_SERVER.split()) == set(EDITED_COLUMNS)


@pytest.mark.parametrize("interface", INTERFACES)
def test_every_editable_field_arrives(world, others, interface):
    company = INTERFACES[interface](world, others)

    assert FIELDS - fields_set_on(company.tasks.filter(title="Sample")) == set(LEFT_OUT[interface])


def test_the_api_shows_every_field_that_it_takes(world, others):
    task = through_the_api(world, others).tasks.latest("number")
    taken = {key for key, field in shared_serializer(TaskPatch).fields.items() if field.source in FIELDS}

    # Blockers are shown as the tasks themselves, in `blockedBy`.
    assert taken - world.read(task).keys() == {"blockedByIssueIds"}
