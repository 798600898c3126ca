"""Creates and updates companies."""

import itertools
import re
import string
import uuid
from typing import Any

from agents.actor import Actor, service
from agents.models import Company, Member, MemberRole
from agents.models.budget import BUDGET_FIELDS
from agents.services.activity import record, save_and_record
from paperclip.lib.db.locking import advisory_lock
from paperclip.lib.errors import Conflict, Invalid
from paperclip.lib.text import fold
from tasks.services.escalation import apply_escalate_after


@service
def create_company(*, actor: Actor, name: str, task_prefix: str = "", **fields: Any) -> Company:
    actor.require_admin(None, "create a company")
    advisory_lock("task prefixes")
    if Company.objects.filter(task_prefix=task_prefix).exists():
        raise Conflict("prefix_taken", f"The prefix {task_prefix} is taken. Choose another.")
    company = Company.objects.create(name=name, task_prefix=task_prefix or free_prefix(name), **fields)
    if actor.user:
        Member.objects.create(company=company, user=actor.user, role=MemberRole.ADMIN)
    if actor.roles is not None:
        actor.roles[company.id] = MemberRole.ADMIN
    record(actor, "company.created", company)
    return company


def free_prefix(name: str) -> str:
    """Return the first three letters of the name, with more letters added until the prefix is unused."""
    stem = re.sub("[^A-Z]", "", fold(name).upper())[:3].ljust(2, "X")
    taken = set(Company.objects.filter(task_prefix__startswith=stem).values_list("task_prefix", flat=True))
    endings = (e for length in itertools.count() for e in itertools.product(string.ascii_uppercase, repeat=length))
    return next(prefix for ending in endings if (prefix := stem + "".join(ending)) not in taken)


@service
def update_company(*, actor: Actor, company_id: uuid.UUID, **fields: Any) -> Company:
    assert fields.keys().isdisjoint(BUDGET_FIELDS), "a budget changes through set_budget, which enforces it"
    actor.get(Company, company_id)
    actor.require_admin(company_id, "change the company")
    company = actor.lock(Company, company_id)
    if fields.pop("task_prefix", company.task_prefix) != company.task_prefix:
        raise Invalid("prefix_fixed", "The prefix is part of every task's identifier, so it cannot change.")
    company.set(**fields)
    apply_escalate_after(company)
    save_and_record(actor, "company.updated", company, fields)
    return company
