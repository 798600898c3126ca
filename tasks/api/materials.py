import uuid

from django.conf import settings
from django.db.models import QuerySet
from django.http import FileResponse
from django.utils.module_loading import import_string
from rest_framework.response import Response

from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from paperclip.lib.errors import Conflict, NotFound
from paperclip.lib.rest.serializers import Ok, render
from tasks.api.tasks import TASK
from tasks.models import Attachment, Document, Label, Revision, WorkProduct
from tasks.queries.lookup import read_task, task_id_of
from tasks.queries.materials import current_materials, documents_of, find_document, read_attachment
from tasks.serializers import materials
from tasks.services import attachments, documents, labels

DOCUMENT = f"{TASK}/documents/<str:key>"
# A browser can show these types, but cannot run code from them.
SHOWN_INLINE = ("image/png", "image/jpeg", "image/gif", "image/webp", "text/plain")


@api.get(f"{TASK}/documents", reply=materials.DocumentSerializer, page=200)
def list_documents(call: Call, ref: str) -> QuerySet[Document]:
    return documents_of(read_task(call.actor, ref))


@api.get(DOCUMENT, reply=materials.DocumentSerializer)
def get_document(call: Call, ref: str, key: str) -> Document:
    return find_document(read_task(call.actor, ref), key)


@api.route(
    "put",
    DOCUMENT,
    body=materials.DocumentBody,
    reply=materials.DocumentSerializer,
    documented={201: materials.DocumentSerializer},
)
def put_document(call: Call, ref: str, key: str) -> Response:
    """201 for a new document. 409 if `baseRevisionId` is not its latest revision."""
    call.body.pop("format", None)
    document, is_new = documents.put_document(
        actor=call.actor, task_id=task_id_of(call.actor, ref), key=key, **call.body
    )
    return Response(render(materials.DocumentSerializer, document), 201 if is_new else 200)


@api.delete(DOCUMENT, reply=Ok)
def remove_document(call: Call, ref: str, key: str) -> dict[str, bool]:
    """Its revisions are kept, and come back if the key is written again."""
    documents.remove_document(actor=call.actor, task_id=task_id_of(call.actor, ref), key=key)
    return {"ok": True}


@api.get(f"{DOCUMENT}/revisions", reply=materials.RevisionSerializer, page=50)
def list_revisions(call: Call, ref: str, key: str) -> QuerySet[Revision]:
    """Newest first."""
    return get_document(call, ref, key).revisions.order_by("-number")


@api.post(f"{DOCUMENT}/revisions/<uuid:revision_id>/restore", reply=materials.DocumentSerializer)
def restore_revision(call: Call, ref: str, key: str, revision_id: uuid.UUID) -> Document:
    task_id = task_id_of(call.actor, ref)
    return documents.restore_revision(actor=call.actor, task_id=task_id, key=key, revision_id=revision_id)


@api.post(
    f"{COMPANY}/{TASK}/attachments",
    body=materials.Upload,
    parser=import_string(settings.UPLOAD_PARSER),
    reply=materials.AttachmentSerializer,
    status=201,
    repeatable=False,
)
def attach_file(call: Call, company_id: uuid.UUID, ref: str) -> Attachment:
    task = read_task(call.actor, ref)
    if task.company_id != company_id:
        raise NotFound("task")
    return attachments.attach_file(actor=call.actor, task=task, **call.body)


@api.get(f"{TASK}/attachments", reply=materials.AttachmentSerializer, page=200)
def list_attachments(call: Call, ref: str) -> QuerySet[Attachment]:
    return current_materials(Attachment, read_task(call.actor, ref))


@api.get("attachments/<uuid:attachment_id>/content", query=materials.Download, documented={200: bytes})
def get_attachment_content(call: Call, attachment_id: uuid.UUID) -> FileResponse:
    """The file's content. Only plain text and common images are shown in a browser; the rest is a download."""
    return serve(read_attachment(call.actor, attachment_id), **call.query)


@api.delete("attachments/<uuid:attachment_id>", reply=Ok)
def remove_attachment(call: Call, attachment_id: uuid.UUID) -> dict[str, bool]:
    attachments.remove_attachment(actor=call.actor, attachment_id=attachment_id)
    return {"ok": True}


@api.get(f"{TASK}/work-products", reply=materials.WorkProductSerializer, page=200)
def list_work_products(call: Call, ref: str) -> QuerySet[WorkProduct]:
    return current_materials(WorkProduct, read_task(call.actor, ref))


@api.post(f"{TASK}/work-products", body=materials.WorkProductBody, reply=materials.WorkProductSerializer, status=201)
def add_work_product(call: Call, ref: str) -> WorkProduct:
    return attachments.add_work_product(actor=call.actor, task_id=task_id_of(call.actor, ref), **call.body)


@api.get(f"{COMPANY}/labels", reply=materials.LabelSerializer, page=500)
def list_labels(call: Call, company_id: uuid.UUID) -> QuerySet[Label]:
    return call.actor.get(Company, company_id).labels.order_by("name")


@api.post(f"{COMPANY}/labels", body=materials.LabelBody, reply=materials.LabelSerializer, status=201)
def create_label(call: Call, company_id: uuid.UUID) -> Label:
    return labels.create_label(actor=call.actor, company_id=company_id, **call.body)


@api.patch("labels/<uuid:label_id>", body=materials.LabelBody, reply=materials.LabelSerializer)
def update_label(call: Call, label_id: uuid.UUID) -> Label:
    return labels.update_label(actor=call.actor, label_id=label_id, **call.body)


def serve(attachment: Attachment, *, download: bool) -> FileResponse:
    """Serve the file so that a browser cannot run it.

    Anyone can upload one, and this origin has the Board's session.
    """
    is_safe = attachment.content_type in SHOWN_INLINE
    content_type = "text/plain; charset=utf-8" if attachment.content_type == "text/plain" else attachment.content_type
    try:
        content = attachment.file.open("rb")
    except FileNotFoundError:
        advice = "Restore the files from a backup, or attach it again."
        raise Conflict("file_missing", f"“{attachment.filename}” is not in storage. {advice}", retry=False) from None
    return FileResponse(
        content,
        as_attachment=download or not is_safe,
        filename=attachment.filename,
        content_type=content_type if is_safe else "application/octet-stream",
        headers={"Content-Security-Policy": "sandbox; default-src 'none'", "Cache-Control": "private"},
    )
