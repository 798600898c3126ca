import uuid
from typing import TypeVar

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from agents.actor import Actor
from paperclip.lib.errors import Malformed, NotFound
from tasks.models import Attachment, Document, Task
from tasks.models.materials import Material
from tasks.permissions import require_reader

M = TypeVar("M", bound=Material)


def current_materials(model: type[M], task: Task) -> QuerySet[M]:
    """Return the materials that have not been removed, oldest first."""
    return model._default_manager.filter(task=task, removed_at=None).order_by("id")


def list_materials(model: type[M], task: Task) -> list[M]:
    """Return the current materials. No query is made for a task that never had any."""
    return list(current_materials(model, task)) if task.has_materials else []


def documents_of(task: Task) -> QuerySet[Document]:
    return current_materials(Document, task).select_related("latest")


def summaries_of(task: Task) -> list[Document]:
    return list(documents_of(task).defer("latest__body")) if task.has_materials else []


def checked_key(key: str) -> str:
    try:
        return str(Document._meta.get_field("key").clean(key, None))
    except ValidationError as error:
        raise Malformed("bad_key", f"That is no document key. {error.messages[0]}") from None


def find_document(task: Task, key: str) -> Document:
    document = documents_of(task).filter(key=checked_key(key)).first()
    if document is None:
        raise NotFound("document")
    return document


def read_attachment(actor: Actor, attachment_id: uuid.UUID) -> Attachment:
    attachment = actor.get(Attachment, attachment_id)
    if attachment.removed_at:
        raise NotFound("attachment")
    require_reader(actor, attachment.task)
    return attachment
