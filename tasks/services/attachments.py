"""Files and work products."""

import hashlib
import mimetypes
import uuid
from collections.abc import Collection
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage

from agents.actor import Actor, service, unknown_reference
from agents.models import MemberRole
from paperclip.lib.errors import Forbidden, Invalid, TooLarge
from tasks.models import Attachment, Comment, Task, WorkProduct
from tasks.permissions import require_reader
from tasks.queries.lookup import lock_task
from tasks.queries.materials import read_attachment
from tasks.rules.lifecycle import record_task_activity
from tasks.rules.materials import lock_task_for_materials, remove, require_room

SIZE_LIMIT = 25 * 2**20


def too_large() -> TooLarge:
    return TooLarge("file_too_large", f"An attachment can be at most {SIZE_LIMIT // 2**20} MB.")


def store_file(company_id: uuid.UUID, file: File[Any]) -> dict[str, Any]:
    """Store the file and return the columns of an `Attachment`.

    Call it outside any lock, as the storage may be remote.
    """
    if not file.size:
        raise Invalid("empty_file", "The file is empty.")
    if file.size > SIZE_LIMIT:
        raise too_large()
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    # The name is always new, so that an interrupted write is never mistaken for the file.
    stored = default_storage.save(f"{company_id}/{uuid.uuid4().hex}", file)
    filename = "".join(char for char in file.name or "file" if char.isprintable())[-255:]
    kind, compression = mimetypes.guess_type(filename)  # For log.txt.gz, `kind` is the type of the file inside.
    content_type = kind if kind and not compression else "application/octet-stream"
    return {
        "file": stored,
        "filename": filename,
        "content_type": content_type,
        "byte_size": file.size,
        "sha256": digest.hexdigest(),
    }


def attach_file(*, actor: Actor, task: Task, file: File[Any]) -> Attachment:
    require_reader(actor, task)
    actor.require_role(task.company_id, MemberRole.MEMBER, "attach a file")
    # Browsers and curl send a quotation mark in a file's name as %22, and Django does not decode it.
    file.name = (file.name or "").replace("%22", '"')
    columns = store_file(task.company_id, file)
    try:
        return add_attachment(actor=actor, task_id=task.id, **columns)
    except Exception:
        default_storage.delete(columns["file"])
        raise


@service
def add_attachment(*, actor: Actor, task_id: uuid.UUID, **columns: Any) -> Attachment:
    task = lock_task_for_materials(actor, task_id, readers_may=True)
    require_room(Attachment, task)
    attachment = Attachment.objects.create(company_id=task.company_id, task=task, **actor.authorship, **columns)
    record_task_activity(task, actor, "attachment_added", attachment.filename)
    return attachment


def attach_to_comment(comment: Comment, attachment_ids: Collection[uuid.UUID]) -> None:
    """Link attachments to a comment. They must be uploads by the comment's author to the same task."""
    own = Attachment.objects.filter(task_id=comment.task_id, agent=comment.agent, user=comment.user, comment=None)
    if missing := set(attachment_ids) - set(own.values_list("id", flat=True)):
        raise unknown_reference(Attachment, min(missing))
    own.filter(id__in=attachment_ids).update(comment=comment)


@service
def remove_attachment(*, actor: Actor, attachment_id: uuid.UUID) -> None:
    attachment = read_attachment(actor, attachment_id)
    if actor.agent and attachment.agent_id != actor.agent.id:
        raise Forbidden("not_yours", "You can remove only the files that you attached.")
    remove(attachment, lock_task(actor, attachment.task_id), actor)


@service
def add_work_product(*, actor: Actor, task_id: uuid.UUID, **fields: Any) -> WorkProduct:
    task = lock_task_for_materials(actor, task_id)
    require_room(WorkProduct, task)
    product = WorkProduct.objects.create(company_id=task.company_id, task=task, **actor.authorship, **fields)
    record_task_activity(task, actor, "work_product_added", product.title)
    return product
