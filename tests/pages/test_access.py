import re

import pytest
from django.contrib.auth.models import User
from django.db import OperationalError
from django.test import Client

from agents.models import Company
from agents.services.credentials import create_sign_in_link, ensure_owner
from tests.pages.support import Member as SignedIn
from tests.pages.support import addresses, crowd

PASSWORD = "a long and unusual phrase"


def test_a_preview_does_not_spend_a_link_and_a_click_does(world):
    link = create_sign_in_link(ensure_owner())
    previewer, person, latecomer = Client(), Client(), Client()
    assert previewer.get(link).status_code == 200
    assert previewer.get("/ACME/").url == "/login?next=/ACME/"
    assert person.post(link, follow=True).redirect_chain[-1][0] == "/ACME/"
    assert latecomer.post(link).status_code == 410


def test_a_password_set_after_a_link_signs_in(world):
    client, owner = Client(), ensure_owner()
    client.post(create_sign_in_link(owner))
    typed = {"save": "password", "new_password1": PASSWORD, "new_password2": PASSWORD}
    assert client.post("/ACME/settings/account", typed).status_code == 302
    assert client.post("/ACME/settings/account", typed).status_code == 422  # now it wants the old one
    client.post("/logout")
    assert client.get("/ACME/").status_code == 302
    reply = client.post("/login", {"username": owner.username, "password": PASSWORD, "next": "/ACME/goals"})
    assert reply.url == "/ACME/goals"


def test_every_page_is_closed_to_strangers_and_to_other_companies(world, other_world):
    task, outsider = crowd(world), SignedIn(other_world.user)
    for url in addresses(task).values():
        assert Client().get(url).url.startswith("/login?next="), url
        assert outsider.get(url).status_code == 404, url
        if re.search(r"ACME-\d|[0-9a-f-]{36}", url):
            assert outsider.get(url.replace("/ACME/", "/GLX/")).status_code == 404, url


def test_an_action_cannot_reach_another_company(world, other_world):
    task, outsider = world.blocked(world.backend), SignedIn(other_world.user)
    for form in (
        {"do": "reply", "target": task["id"], "status": "blocked", "comment": "Hello"},
        {"do": "pause", "target": world.backend.id},
        {"do": "set_priority:low", "target": task["id"]},
        {"do": "invite_again", "target": world.user.memberships.get().id},
    ):
        assert outsider.post("/GLX/", form).status_code == 422
    assert len(world.comments(task)) == 1
    assert (world.fresh(world.backend).status, world.read(task)["priority"]) == ("idle", "medium")


def test_set_up_leads_from_nothing_to_an_assigned_task(db):
    client = SignedIn(User.objects.create_superuser("founder"))
    url = client.get("/").url
    brief = "Customers cannot sign in after the last release, so find out why and fix it."
    steps = [{"name": "Công ty Đông Á"}, {"title": "Launch"}, {"workspace_path": "/srv/site", "anyway": "1"}]
    for typed in [*steps, {"name": "Ada", "process.command": "true"}, {"title": "First", "context": brief}]:
        url = client.submit(url, typed).redirect_chain[-1][0]
    task = Company.objects.get().tasks.get()
    assert (url, task.status, task.goal.title, task.assignee_agent.name) == ("/CON/", "todo", "Launch", "Ada")
    assert task.assignee_agent.adapter_config == {"command": "true"}
    assert (task.project.name, task.project.workspace_path) == ("site", "/srv/site")


def test_a_database_error_is_not_taken_for_a_first_start(board, monkeypatch):
    def fail(actor):
        raise OperationalError

    monkeypatch.setattr("paperclip.dashboard.views.access.companies_of", fail)
    board.raise_request_exception = False
    response = board.get("/")
    assert response.status_code == 500
    assert "Something went wrong" in response.text


@pytest.mark.parametrize("url", ["/login", "/ACME/", "/admin/", "/nowhere"])
def test_the_content_security_policy_is_strict(board, url):
    policy = board.get(url)["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
