import uuid

from agents.actor import Actor, service
from paperclip.lib.errors import Conflict, Invalid, NotFound
from tasks.models import Document, Revision
from tasks.queries.materials import checked_key, find_document
from tasks.rules.lifecycle import record_task_activity
from tasks.rules.materials import lock_task_for_materials, remove, require_room


@service
def put_document(
    *, actor: Actor, task_id: uuid.UUID, key: str, base_revision_id: uuid.UUID | None = None, **content: str
) -> tuple[Document, bool]:
    """Return the document, and whether it is new. `content` has `body`, and may have `title` and `change_summary`."""
    task = lock_task_for_materials(actor, task_id)
    if task.is_closed and actor.agent:
        raise Invalid("task_closed", f"{task.identifier} is {task.status}, so its documents are final.")
    document = task.documents.select_related("latest").filter(key=checked_key(key)).first()
    current_id = document.latest_id if document and not document.removed_at else None
    if base_revision_id != current_id:
        raise Conflict(
            "stale_revision",
            f"The document “{key}” has changed, or someone else has made it. Open it again.",
            currentRevisionId=current_id,
        ).in_api("The document has changed. Read it again, and send its latestRevisionId as baseRevisionId.")
    if current_id is None:
        require_room(Document, task)
    document = document or Document(company_id=task.company_id, task=task, key=key)
    previous = document.latest if document.latest_id else Revision(number=0)
    document.latest = Revision.objects.create(
        document_id=document.id, number=previous.number + 1, **actor.authorship, **{"title": previous.title} | content
    )
    document.set(removed_at=None, updated_at=document.latest.created_at)
    document.save()
    record_task_activity(
        task, actor, "document_updated" if current_id else "document_created", str(document), details={"key": key}
    )
    return document, current_id is None


@service
def restore_revision(*, actor: Actor, task_id: uuid.UUID, key: str, revision_id: uuid.UUID) -> Document:
    """Copy an old revision into a new one, so that nothing is lost."""
    document = find_document(lock_task_for_materials(actor, task_id), key)
    old = document.revisions.filter(id=revision_id).first()
    if old is None:
        raise NotFound("revision")
    content = {"title": old.title, "body": old.body, "change_summary": f"Restored revision {old.number}."}
    return put_document(actor=actor, task_id=task_id, key=key, base_revision_id=document.latest_id, **content)[0]


@service
def remove_document(*, actor: Actor, task_id: uuid.UUID, key: str) -> None:
    task = lock_task_for_materials(actor, task_id)
    actor.require_board("remove a document")
    remove(find_document(task, key), task, actor)
