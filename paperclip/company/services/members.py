"""Inviting Board members, changing their roles and removing them."""

import uuid

from django.contrib.auth.models import User

from agents.actor import Actor, person_name, service
from agents.models import Activity, Company, Member, MemberRole
from agents.services.activity import record
from agents.services.credentials import (
    create_sign_in_link,
    revoke_credentials,
    revoke_links_made_by,
    revoke_sign_in_links,
    revoke_tokens_and_links,
)
from paperclip.lib.db.locking import advisory_lock, lock_company
from paperclip.lib.errors import Conflict, Forbidden, Invalid
from tasks.models import OPEN
from tasks.queries.links import join_identifiers

MANAGE = "manage Board members"
REMOVED = "company.member_removed"


@service
def invite_member(*, actor: Actor, company_id: uuid.UUID, username: str, role: str = MemberRole.MEMBER) -> str | None:
    """Return a sign-in link for a new or closed account, and None for a person who can sign in already."""
    company = actor.get(Company, company_id)
    actor.require_admin(company_id, MANAGE)
    advisory_lock("accounts")
    user = User.objects.filter(username__iexact=username).order_by("id").first()
    if user and company.members.filter(user=user).exists():
        raise Conflict("already_member", f"{person_name(user)} is on this Board already.")
    needs_link = user is None or not (user.is_active or user.is_superuser or user.memberships.exists())
    if user is None:
        user = User.objects.create_user(username)
    elif needs_link:
        set_account_active(user, True)
    elif not (user.is_active and is_known(actor, company, user)):
        raise Conflict("username_taken", f"The username “{username}” is not free. Choose another.")
    Member.objects.create(company=company, user=user, role=role)
    record(actor, "company.member_added", company, note=f"{person_name(user)}, as {role}")
    return create_sign_in_link(user, actor.user) if needs_link else None


def is_known(actor: Actor, company: Company, user: User) -> bool:
    """A stranger may have the name that the admin types, so only a colleague or a former member is let in."""
    removals = Activity.objects.filter(entity_id=company.id, action=REMOVED, details__userId=user.id)
    return actor.company_ids is None or actor.scope(user.memberships.all()).exists() or removals.exists()


def set_account_active(user: User, is_active: bool) -> None:
    """Credentials are revoked in both directions, so that none from before can ever work again."""
    user.is_active = is_active
    user.save(update_fields=["is_active"])
    revoke_credentials(user)


def lock_colleague(actor: Actor, member_id: uuid.UUID) -> Member:
    """Lock another person's membership. Admins cannot change their own, so a company always keeps one."""
    company_id = actor.get(Member, member_id).company_id
    lock_company(company_id)
    advisory_lock("accounts")
    # The roles are read again under the lock, or two admins could remove each other.
    Actor(actor.user, actor.agent).require_admin(company_id, MANAGE)
    member = actor.lock(Member, member_id)
    if member.user.is_superuser or member.user == actor.user:
        raise Invalid("not_a_colleague", "You cannot do that to yourself, or to an owner of this Paperclip.")
    return member


def require_no_open_tasks(member: Member) -> None:
    theirs = member.company.tasks.filter(status__in=OPEN, assignee_user=member.user)
    if tasks := list(theirs.only("identifier", "company").order_by("number")):
        name = person_name(member.user)
        raise Conflict("has_tasks", f"{name} still has {join_identifiers(tasks)}. Reassign that work first.")


def may_open_account(actor: Actor, user: User) -> bool:
    """A link opens the whole account, so its maker must be an admin of each of that person's companies."""
    memberships = user.memberships.all()
    return user.is_active and all(actor.has_role(member.company_id, MemberRole.ADMIN) for member in memberships)


@service
def invite_again(*, actor: Actor, member_id: uuid.UUID) -> str:
    """Return a new sign-in link, and end the older ones."""
    member = lock_colleague(actor, member_id)
    name = person_name(member.user)
    if not may_open_account(actor, member.user):
        raise Forbidden("account_in_use", f"{name} is deactivated or on other Boards. Ask an owner of this Paperclip.")
    revoke_sign_in_links(member.user)
    record(actor, "company.member_invited_again", member.company, note=name)
    return create_sign_in_link(member.user, actor.user)


@service
def set_role(*, actor: Actor, member_id: uuid.UUID, role: str) -> Member:
    member = lock_colleague(actor, member_id)
    if role not in MemberRole.MEMBER.and_above():
        require_no_open_tasks(member)
    if member.role == MemberRole.ADMIN:
        revoke_links_made_by(member.user)
    member.role = role
    member.save(update_fields=["role"])
    record(actor, "company.member_role_changed", member.company, note=f"{person_name(member.user)}, to {role}")
    return member


@service
def remove_member(*, actor: Actor, member_id: uuid.UUID) -> None:
    """Remove a member, and revoke their tokens and links. An account with no company left is closed."""
    member = lock_colleague(actor, member_id)
    require_no_open_tasks(member)
    user = member.user
    Member.objects.filter(id=member.id).delete()
    record(actor, REMOVED, member.company, note=person_name(user), details={"userId": user.id})
    if user.memberships.exists():
        revoke_tokens_and_links(user)
    else:
        set_account_active(user, False)
