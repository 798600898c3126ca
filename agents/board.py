"""Companies and the people on their Boards."""

import itertools
import re
import string
import uuid
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from agents.activity import record, save_and_record
from agents.actor import Actor, operation, person_name, unknown_reference
from agents.db.locking import advisory_lock, in_transaction
from agents.errors import Conflict, Invalid
from agents.models import Company, Member
from agents.models.budget import BUDGET_FIELDS
from agents.text import fold


@in_transaction
def ensure_owner() -> User:
    """The instance's first superuser, made without a password if there is none."""
    advisory_lock("owner")
    owner = User.objects.filter(is_superuser=True, is_active=True).order_by("id").first()
    if owner is None:
        names = (f"owner{number or ''}" for number in itertools.count())
        owner = User.objects.create_superuser(next(n for n in names if not User.objects.filter(username=n).exists()))
    return owner


def board_of(company_id: uuid.UUID) -> QuerySet[User]:
    members = Member.objects.filter(company_id=company_id).values("user_id")
    return User.objects.filter(Q(id__in=members) | Q(is_superuser=True), is_active=True).order_by("id")


def board_member(company_id: uuid.UUID, user_id: int | str) -> User:
    """The person that an id in a request's body names."""
    user = board_of(company_id).filter(id=user_id).first()
    if user is None:
        raise unknown_reference(Member, user_id)
    return user


@operation
def create_company(*, actor: Actor, name: str, task_prefix: str = "", **fields: Any) -> Company:
    actor.require_board("create a company")
    advisory_lock("task prefixes")
    if Company.objects.filter(task_prefix=task_prefix).exists():
        raise Conflict("prefix_taken", f"The prefix {task_prefix} is taken. Choose another.")
    company = Company.objects.create(name=name, task_prefix=task_prefix or free_prefix(name), **fields)
    if actor.user:
        Member.objects.create(company=company, user=actor.user)
        vars(actor).pop("company_ids", None)
    record(actor, "company.created", company)
    return company


def free_prefix(name: str) -> str:
    """The first three letters of the name, with more added while that is taken."""
    stem = re.sub("[^A-Z]", "", fold(name).upper())[:3].ljust(2, "X")
    taken = set(Company.objects.filter(task_prefix__startswith=stem).values_list("task_prefix", flat=True))
    endings = (e for length in itertools.count() for e in itertools.product(string.ascii_uppercase, repeat=length))
    return next(prefix for ending in endings if (prefix := stem + "".join(ending)) not in taken)


@operation
def update_company(*, actor: Actor, company_id: uuid.UUID, **fields: Any) -> Company:
    assert fields.keys().isdisjoint(BUDGET_FIELDS), "a budget changes through paperclip.costs, which enforces it"
    actor.get(Company, company_id)
    actor.require_board("change the company")
    company = actor.lock(Company, company_id)
    if fields.pop("task_prefix", company.task_prefix) != company.task_prefix:
        raise Invalid("prefix_fixed", "The prefix is part of every task's identifier, so it cannot change.")
    company.set(**fields)
    save_and_record(actor, "company.updated", company, fields)
    return company


@operation
def add_member(*, actor: Actor, company_id: uuid.UUID, user: User) -> Member:
    """For an account that exists. Anyone can register a name, so a stranger's is never let in on its name alone."""
    company = actor.get(Company, company_id)
    actor.require_board("add Board members")
    is_colleague = actor.company_ids is None or actor.scope(user.memberships.all()).exists()
    if not (is_colleague and user.is_active):
        raise Conflict(
            "username_taken", f"The username “{user.username}” is taken, by no colleague of yours. Choose another."
        )
    return seat(user, company, actor)


def seat(user: User, company: Company, actor: Actor) -> Member:
    member, created = Member.objects.get_or_create(company=company, user=user)
    if created:
        record(actor, "company.member_added", company, note=person_name(user))
    return member
