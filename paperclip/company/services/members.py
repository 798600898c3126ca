"""Inviting and removing Board members. A sign-in link opens an account, so only new accounts get one."""

import uuid

from django.contrib.auth.models import User

from agents.actor import Actor, person_name, service
from agents.models import Company, Member
from agents.queries import board_member
from agents.services.activity import record
from agents.services.credentials import create_sign_in_link
from paperclip.lib.db.locking import advisory_lock, lock_company
from paperclip.lib.errors import Conflict, Forbidden, Invalid
from tasks.models import OPEN
from tasks.queries.links import join_identifiers


@service
def invite_member(*, actor: Actor, company_id: uuid.UUID, username: str) -> str | None:
    """Returns a sign-in link for a new account, and None for a colleague who has one."""
    company = actor.get(Company, company_id)
    actor.require_board("invite Board members")
    advisory_lock("accounts")
    if user := User.objects.filter(username__iexact=username).first():
        add_member(actor=actor, company_id=company_id, user=user)
        return None
    user = User.objects.create_user(username)
    create_membership(user, company, actor)
    return create_sign_in_link(user)


@service
def invite_again(*, actor: Actor, company_id: uuid.UUID, user_id: int) -> str:
    """Return a new link for someone who has never signed in, and who has no access that the actor lacks."""
    company = actor.get(Company, company_id)
    actor.require_board("invite Board members")
    user = board_member(company_id, user_id)
    memberships = user.memberships.all()
    if user.last_login or user.is_superuser or actor.scope(memberships).count() < memberships.count():
        raise Forbidden("account_in_use", f"{person_name(user)} has an account in use, so you cannot make its link.")
    record(actor, "company.member_invited_again", company, note=person_name(user))
    return create_sign_in_link(user)


@service
def remove_member(*, actor: Actor, company_id: uuid.UUID, user_id: int) -> User:
    """Remove another member, so that a company always keeps one.

    An account with no company left is closed, with its tokens.
    """
    company = actor.get(Company, company_id)
    actor.require_board("remove Board members")
    lock_company(company_id)
    advisory_lock("accounts")
    user = board_member(company_id, user_id)
    if user.is_superuser or user == actor.user:
        raise Invalid("cannot_remove", "You cannot remove yourself, or an owner of this Paperclip.")
    theirs = company.tasks.filter(status__in=OPEN, assignee_user=user).only("identifier", "company").order_by("number")
    if tasks := list(theirs):
        raise Conflict(
            "has_tasks", f"{person_name(user)} still has {join_identifiers(tasks)}. Reassign that work first."
        )
    Member.objects.filter(company=company, user=user).delete()
    if not user.memberships.exists():
        user.is_active = False
        user.save(update_fields=["is_active"])
    record(actor, "company.member_removed", company, note=person_name(user))
    return user


@service
def add_member(*, actor: Actor, company_id: uuid.UUID, user: User) -> Member:
    """Add an existing account. It must be a colleague's, because anyone can register a name."""
    company = actor.get(Company, company_id)
    actor.require_board("add Board members")
    is_colleague = actor.company_ids is None or actor.scope(user.memberships.all()).exists()
    if not (is_colleague and user.is_active):
        raise Conflict(
            "username_taken", f"The username “{user.username}” is taken, by no colleague of yours. Choose another."
        )
    return create_membership(user, company, actor)


def create_membership(user: User, company: Company, actor: Actor) -> Member:
    member, created = Member.objects.get_or_create(company=company, user=user)
    if created:
        record(actor, "company.member_added", company, note=person_name(user))
    return member
