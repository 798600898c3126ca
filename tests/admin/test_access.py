"""What holds for every model in the admin."""

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from agents.admin.base import BoardAdmin
from agents.services.activity import notify_board
from agents.services.credentials import create_agent_key
from paperclip.notifications.outbox import fan_out
from paperclip.notifications.webhooks.services import create_webhook
from tasks.models import Check, Task
from tests.admin.support import TASKS, Admin
from tests.costs.support import report
from tests.notifications.support import add_channel
from tests.requests import add_materials, add_routine, ask, request_approval
from tests.world import ok

FILLED_APPS = ("agents", "goals", "tasks", "notifications", "approvals", "routines", "costs")


def fill(world, name):
    """One more row of each model in those apps."""
    agent = world.hire(name, world.cto)
    goal = world.goal(name, ownerAgentId=str(agent.id), parentId=world.goal(name)["id"])
    project = ok(world.board.post("{C}/projects", name=name, leadAgentId=str(agent.id)))
    person = world.person("member", name)
    world.finish(agent, world.task(agent, title=name, goalId=goal["id"], projectId=project["id"]))
    add_materials(world, world.task(title=name, assigneeUserId=str(person.id)), name)
    Check.objects.create(company=world.company, project_id=project["id"], commit="a" * 40, output=name)
    request_approval(world, title=name)
    ask(world)
    add_routine(world, name)
    create_agent_key(actor=world.actor, agent_id=agent.id, name=name)
    ok(report(world.board, 5, agentId=str(agent.id), goalId=goal["id"], projectId=project["id"], model=name))
    add_channel(world, name=name)
    create_webhook(actor=world.actor, company_id=world.company.id, url="http://127.0.0.1:1/", name=name)
    notify_board(world.company, "blocked", name)
    fan_out()


def board_admins():
    reverse("admin:index")  # loads them
    return [one for one in admin.site._registry.values() if one.model is not User]


def rows_of(model_admin, world):
    rows = model_admin.model.objects.filter(**{model_admin.company_column: world.company.id})
    return rows.filter(rows.model.in_use()) if hasattr(rows.model, "in_use") else rows


def queries_for(board, address):
    with CaptureQueriesContext(connection) as queries:
        board.open(address)
    return len(queries)


def test_every_admin_passes_djangos_checks():
    assert [problem for one in board_admins() for problem in one.check()] == []


def test_a_member_sees_every_page_of_their_own_company_and_nothing_of_another(world, other_world, board):
    fill(world, "ours")
    fill(other_world, "theirs")
    for one in [one for one in board_admins() if one.opts.app_label in FILLED_APPS]:
        ours, theirs = rows_of(one, world).first(), rows_of(one, other_world).first()
        addresses = [one.url("changelist"), one.url("change", ours.pk), one.url("history", ours.pk)]
        addresses += [f"{one.url('changelist')}?company={other_world.company.id}"] * bool(one.list_filter)
        addresses += [one.url("add")] * bool(one.add_with)
        html = "".join(board.open(address).html for address in addresses)
        assert not [word for word in ("theirs", "Globex", "glx-board", str(other_world.cto.id)) if word in html], one
        assert {board.client.get(one.url(view, theirs.pk)).status_code for view in ("change", "history")} == {404}
        assert board.client.post(one.url("delete", ours.pk), {"post": "yes"}).status_code == 403
        for kind in (*one.buttons, *one.page_buttons):
            assert board.client.post(one.url("do"), {"do": kind.name, "target": theirs.pk}).status_code == 404


def test_another_companys_rows_cannot_be_found_or_chosen(world, other_world, board):
    world.goal("Launch ours")
    goal, task = other_world.goal("Launch theirs"), world.task()
    form = board.open(TASKS, task)
    assert ("Launch ours" in form, "Launch theirs" in form) == (True, False)
    assert "Select a valid choice" in form.save(goal_id=goal["id"])
    assert "Select a valid choice" in form.save(assignee=other_world.cto.id)


def test_with_two_companies_a_task_is_offered_only_its_own_companys_goals(world, other_world, board):
    other_world.company.members.create(user=world.user, role="admin")
    world.goal("Launch ours"), other_world.goal("Launch theirs")
    assert "In which company?" in board.open(f"{TASKS}add/")
    for form in (board.open(TASKS, world.task()), board.open(f"{TASKS}add/?company={world.company.id}")):
        assert ("Launch ours" in form, "Launch theirs" in form) == (True, False)


def test_a_company_filter_keeps_the_other_filters(world, other_world, board):
    other_world.company.members.create(user=world.user, role="admin")
    address = f"{TASKS}?agent={world.cto.id}&company={other_world.company.id}&status=open"
    assert board.open(address).address == address


def test_a_mistyped_address_of_a_form_is_no_server_error(board):
    assert "Add task" in board.open(f"{TASKS}add/?parent=zz")
    assert board.client.get("/admin/agents/agentkey/add/?agent=zz").status_code == 403


def test_history_runs_costs_and_deliveries_cannot_be_edited(world, board):
    fill(world, "ours")
    for one in board_admins():
        if one.model.__name__ in ("Activity", "Run", "Cost", "Delivery"):
            assert board.client.post(one.url("change", rows_of(one, world).first().pk)).status_code == 403
            assert board.client.get(one.url("add")).status_code == 403


def test_only_board_members_get_in(world):
    outsider = Admin(User.objects.create_user("outsider", is_staff=True)).client
    for client, destination in [(Client(), f"/login?next={TASKS}"), (outsider, "/")]:
        assert client.get(client.get(TASKS).url).url == destination


def test_only_superusers_manage_users(world, board):
    users, root = "/admin/auth/user/", Admin(User.objects.create_superuser("root"))
    assert "<h1>Users</h1>" in root.open(users).html
    for address in (users, f"{users}add/", f"{users}{world.user.id}/password/"):
        assert board.client.get(address).status_code == 403
        root.open(address)
    task = world.task(assigneeUserId=str(world.user.id))
    assert "still has ACME-1" in root.open(users, world.user).save(is_active=[])
    ok(world.board.assign(task, world.cto))
    root.open(users, world.user).save(is_active=[])
    assert board.client.get(TASKS).status_code == 302


@pytest.mark.parametrize("query", ["status=nonsense", "agent=%00", "p=99", "o=x", "goal=1"])
def test_a_bad_address_falls_back_to_the_list(world, board, query):
    world.task()
    assert "ACME-1" in board.open(f"{TASKS}?{query}")


def test_query_counts_do_not_grow_with_the_rows(world, board, monkeypatch):
    monkeypatch.setattr(BoardAdmin, "list_per_page", 500)  # a second page costs one query more
    parent, counts = world.task(world.cto), []
    addresses = [one.url("changelist") for one in board_admins()] + [f"{TASKS}{parent['id']}/change/"]
    for names in (["a"], ["b", "c", "d"]):
        for name in names:
            fill(world, name)
            ok(world.board.say(parent, name))
            world.task(world.backend, parentId=parent["id"])
        counts.append({address: queries_for(board, address) for address in addresses})
    assert counts[0] == counts[1]
    assert Task.objects.count() == 21


def test_a_superuser_with_open_tasks_on_other_boards_stays_one(world):
    root, other = Admin(User.objects.create_superuser("root")), User.objects.create_superuser("other")
    world.task(assigneeUserId=str(other.id))
    assert "still has ACME-1" in root.open("/admin/auth/user/", other).save(is_superuser=[])
    world.company.members.create(user=other)
    root.open("/admin/auth/user/", other).save(is_superuser=[])
    assert not User.objects.get(id=other.id).is_superuser
