"""Inviting and removing Board members. A sign-in link opens an account, so only new accounts get one."""

import uuid

from django.contrib.auth.models import User

from agents.activity import record
from agents.actor import Actor, operation, person_name
from agents.board import add_member, board_member, seat
from agents.credentials import create_sign_in_link
from agents.db.locking import advisory_lock, lock_company
from agents.errors import Conflict, Forbidden, Invalid
from agents.models import Company, Member
from tasks.models import OPEN
from tasks.waiting import name_some


@operation
def invite_member(*, actor: Actor, company_id: uuid.UUID, username: str) -> str | None:
    """Returns a sign-in link for a new account, and None for a colleague who has one."""
    company = actor.get(Company, company_id)
    actor.require_board("invite Board members")
    advisory_lock("accounts")
    if user := User.objects.filter(username__iexact=username).first():
        add_member(actor=actor, company_id=company_id, user=user)
        return None
    user = User.objects.create_user(username)
    seat(user, company, actor)
    return create_sign_in_link(user)


@operation
def invite_again(*, actor: Actor, company_id: uuid.UUID, user_id: int) -> str:
    """A new link for someone who has never signed in, and whose account opens nothing that the actor cannot."""
    company = actor.get(Company, company_id)
    actor.require_board("invite Board members")
    user = board_member(company_id, user_id)
    memberships = user.memberships.all()
    if user.last_login or user.is_superuser or actor.scope(memberships).count() < memberships.count():
        raise Forbidden("account_in_use", f"{person_name(user)} has an account in use, so you cannot make its link.")
    record(actor, "company.member_invited_again", company, note=person_name(user))
    return create_sign_in_link(user)


@operation
def remove_member(*, actor: Actor, company_id: uuid.UUID, user_id: int) -> User:
    """Never oneself, so a company keeps a Board. An account left with no company is closed, with its tokens."""
    company = actor.get(Company, company_id)
    actor.require_board("remove Board members")
    lock_company(company_id)
    advisory_lock("accounts")
    user = board_member(company_id, user_id)
    if user.is_superuser or user == actor.user:
        raise Invalid("cannot_remove", "You cannot remove yourself, or an owner of this Paperclip.")
    theirs = company.tasks.filter(status__in=OPEN, assignee_user=user).only("identifier", "company").order_by("number")
    if tasks := list(theirs):
        raise Conflict("has_tasks", f"{person_name(user)} still has {name_some(tasks)}. Reassign that work first.")
    Member.objects.filter(company=company, user=user).delete()
    if not user.memberships.exists():
        user.is_active = False
        user.save(update_fields=["is_active"])
    record(actor, "company.member_removed", company, note=person_name(user))
    return user
