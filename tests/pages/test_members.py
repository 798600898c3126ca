"""Invitations, roles and removal."""

import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from agents.services.credentials import create_board_token
from paperclip.adapters.prompt import quote
from paperclip.adapters.run_log import append_log
from tasks.models import Comment
from tests.admin.support import TASKS, Admin
from tests.pages.support import Member, url_of
from tests.world import Api, ok, refused

MEMBERS, PASSWORD = "/ACME/settings/members", "a long and unusual phrase"
CHOSEN = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def link_in(response):
    return re.search(r"/login/[0-9a-f]+", response.text)[0]


def invite(board, name="lan", **typed):
    return link_in(board.submit(MEMBERS, {"username": name, **typed}, do="invite"))


def joined(link):
    client = Client()
    assert client.post(link, CHOSEN).status_code == 302
    return client


def token_of(user, world):
    return Api(create_board_token(user)[1], world.company)


def test_an_invitee_is_a_member_who_sets_a_password(world, board):
    link, guest = invite(board), Client()
    assert "Choose a password" in guest.get(link).text
    assert guest.post(link, {"new_password1": "short", "new_password2": "short"}).status_code == 422
    assert joined(link).get("/ACME/").status_code == 200
    assert guest.post("/login", {"username": "lan", "password": PASSWORD}).status_code == 302
    assert User.objects.get(username="lan").memberships.get().role == "member"


def test_a_double_click_on_an_invitation_signs_in_but_a_used_link_sets_no_password(board):
    link = invite(board)
    joined(link)
    assert joined(link).get("/ACME/").status_code == 200
    assert Client().post(link, dict.fromkeys(CHOSEN, "quite another phrase")).status_code == 410


def test_a_new_link_can_always_be_made_and_ends_the_older_ones(board):
    first = invite(board)
    second = link_in(board.submit(MEMBERS, do="invite_again"))
    assert Client().post(first, CHOSEN).status_code == 410
    session = joined(second)
    assert joined(link_in(board.submit(MEMBERS, do="invite_again"))).get("/ACME/").status_code == 200
    assert session.get("/ACME/").status_code == 302


def test_an_invitation_never_opens_an_account_that_exists(world, other_world, board):
    response = board.submit(MEMBERS, {"username": other_world.user.username}, do="invite")
    assert (response.status_code, "/login/" in response.text) == (422, False)
    member = world.company.members.create(user=other_world.user)
    assert 'value="invite_again"' not in board.get(MEMBERS).text
    response = board.post(MEMBERS, {"do": "invite_again", "target": member.id})
    assert (response.status_code, "/login/" in response.text) == (422, False)


def test_a_removed_member_can_be_invited_again_without_their_old_access(world, board):
    session, user = joined(invite(board)), User.objects.get(username="lan")
    token, task = token_of(user, world), world.task(assigneeUserId=str(user.id))
    assert "still has ACME-1" in board.submit(MEMBERS, do="remove_member").text
    ok(world.board.assign(task, world.cto))
    assert "Their account is closed" in board.submit(MEMBERS, do="remove_member").text
    assert joined(invite(board, "LAN")).get("/ACME/").status_code == 200
    assert (session.get("/ACME/").status_code, token.get("/companies").status_code) == (302, 401)


def test_reactivating_an_account_revives_nothing_and_a_deactivated_member_can_be_removed(world, board):
    user, root = world.person("member"), Admin(User.objects.create_superuser("root"))
    session, token = Member(user), token_of(user, world)
    root.open("/admin/auth/user/", user).save(is_active=[])
    root.open("/admin/auth/user/", user).save(is_active="on")
    assert (session.get("/ACME/").status_code, token.get("/companies").status_code) == (302, 401)
    root.open("/admin/auth/user/", user).save(is_active=[])
    board.submit(MEMBERS, do="remove_member")
    assert not user.memberships.exists()


def test_removal_revokes_tokens_and_says_what_access_remains(world, other_world, board):
    world.company.members.create(user=other_world.user)
    warning = "They can still sign in to 1 other company. As an admin there, they can still run commands"
    assert warning in board.get(MEMBERS).text
    assert warning in board.submit(MEMBERS, do="remove_member").text
    assert other_world.board.get("/companies").status_code == 401
    assert "signs in as before" in board.submit(MEMBERS, {"username": other_world.user.username}, do="invite").text


def test_a_role_binds_a_token_in_one_company_only(world, other_world, board):
    user = other_world.user
    world.company.members.create(user=user, role="member")
    token = token_of(user, world)
    task = ok(token.create(world.backend))
    board.choose(MEMBERS, "set_role", "viewer")
    assert refused(token.edit(task, title="Mine")) == (403, "role_required")
    ok(token.edit(other_world.task(), title="Mine"))
    assert Member(user).get(f"{TASKS}{task['id']}/change/").status_code == 404
    assert refused(world.board.create(assigneeUserId=str(user.id))) == (422, "unknown_reference")


def test_a_commenters_comment_wakes_nobody_and_answers_nothing(world):
    task, user = world.blocked(world.ceo), world.person("commenter")
    world.forget_wakes()
    Member(user).submit(url_of(task), {"comment": "@CTO go ahead."}, do="reply")
    ok(token_of(user, world).say(task, "@Backend go ahead."))
    assert (len(world.comments(task)), world.waits_on(task), world.inbox(world.ceo)) == (3, "board", [])
    assert [world.wakes(agent) for agent in (world.ceo, world.cto, world.backend)] == [[]] * 3
    assert refused(token_of(user, world).post(f"/issues/{task['id']}/comments", body="x", reopen=True))[0] == 403


@pytest.mark.parametrize(("role", "reads_logs"), [("viewer", False), ("commenter", False), ("member", True)])
def test_only_an_admin_reaches_the_server(world, role, reads_logs):
    client = Member(world.person(role))
    with world.run(world.cto) as run:
        append_log(run.run, "stdout", "From the log")
        hire = ok(run.post("{C}/agent-hires", name="Intern", instructions="From the instructions"))
    closed = ["/setup", "/import", "/ACME/agents/new", "/ACME/settings", MEMBERS, "/ACME/settings/secrets"]
    assert {client.get(url).status_code for url in closed} == {403}
    assert ("From the log" in client.get(run.run.get_absolute_url()).text) == reads_logs
    assert (client.get(TASKS).status_code == 200) == reads_logs
    approval = f"/ACME/approvals/{hire['approval']['id']}"
    pages = [client.get("/ACME/agents/intern"), client.get(approval)]
    pages.append(client.post(approval, {"do": "approve", "target": hire["approval"]["id"]}))
    assert ["From the instructions" in page.text for page in pages] == [False] * 3
    assert refused(token_of(client.user, world).post(f"/approvals/{hire['approval']['id']}/approve"))[0] == 403


@pytest.mark.parametrize("is_removed", [True, False])
def test_an_admins_links_and_first_replies_end_with_their_role(world, board, is_removed):
    leaver = Member(world.person("admin", "leaver"))
    form = leaver.form(MEMBERS, do="invite") | {"username": "spare", "member_role": "admin"}
    link = link_in(leaver.post(MEMBERS, form))
    board.submit(MEMBERS, do="remove_member") if is_removed else board.choose(MEMBERS, "set_role", "member")
    assert (Client().post(link, CHOSEN).status_code, link in leaver.post(MEMBERS, form).text) == (410, False)


def test_a_commenter_is_not_taken_for_the_board(world):
    task, user = world.finish(world.ceo, world.task(world.ceo), "in_review"), world.person("commenter")
    assert ok(token_of(user, world).say(task, "Approved, go ahead."))["byCommenter"] is True
    assert quote(Comment.objects.get(user=user))["by"] == "commenter (a commenter, who decides nothing)"
    page = Member(user).get("/ACME/")
    assert page.context["mine"].tasks[0].review_note != "Approved, go ahead."
    assert ("Needs the Board" in page.text, "<b>you</b>" in page.text) == (True, False)
