import uuid
from typing import Any

from agents.actor import Actor, service
from agents.models import Company
from agents.services.activity import record, save_and_record
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Conflict
from tasks.models import Label


def require_free_name(label: Label) -> None:
    lock_company(label.company_id)
    if Label.objects.filter(company_id=label.company_id, name__iexact=label.name).exclude(id=label.id).exists():
        raise Conflict("label_exists", f"There is a label “{label.name}” already. Use that one.")


@service
def create_label(*, actor: Actor, company_id: uuid.UUID, **fields: Any) -> Label:
    label = Label(company=actor.get(Company, company_id), **fields)
    require_free_name(label)
    label.save()
    record(actor, "label.created", label)
    return label


@service
def update_label(*, actor: Actor, label_id: uuid.UUID, **fields: Any) -> Label:
    label = actor.lock(Label, label_id)
    actor.require_board("change a label")
    label.set(**fields)
    require_free_name(label)
    save_and_record(actor, "label.updated", label, fields)
    return label
