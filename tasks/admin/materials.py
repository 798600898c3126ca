"""The admin of labels, documents, attachments and work products."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AdminTextareaWidget
from django.core.validators import URLValidator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat

from agents.admin.actions import Confirmation, RowAction
from agents.admin.base import BoardAdmin, history_url
from agents.admin.filters import BY_COMPANY
from agents.admin.forms import ServiceForm
from paperclip.lib.admin.cells import time_column
from paperclip.lib.errors import Conflict
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT
from tasks.models import Attachment, Document, Label, WorkProduct
from tasks.services import attachments, documents, labels


class LabelForm(ServiceForm):
    create_service = labels.create_label
    update_service = labels.update_label

    class Meta:
        widgets = {"color": forms.ColorInput}
        labels = {"color": "Colour"}


@admin.register(Label)
class LabelAdmin(BoardAdmin):
    summary = "Tags for tasks."
    form = LabelForm
    ordering = ["name"]
    list_display = ["name", "color", "company"]
    list_select_related = ["company"]
    list_filter = [BY_COMPANY]
    search_fields = ["name"]
    fields = ["company", "name", "color"]

    def links(self, row: Label) -> dict[str, str]:
        return {"Its tasks": f"{row.company.get_absolute_url()}issues?label={row.id}"} | super().links(row)


class MaterialAdmin(BoardAdmin):
    ordering = ["-id"]
    list_select_related = ["company", "task"]
    list_filter = [BY_COMPANY]
    autocomplete_fields = ["task"]
    fields_when_adding: list[str]
    fixed_fields: list[str] = []

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(removed_at=None)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.fields if obj else self.fields_when_adding

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.fixed_fields if obj else []

    def links(self, row: Any) -> dict[str, str]:
        return {"Open its task": row.task.get_absolute_url(), "History": history_url(row.task)}


def removal(run: Any, explanation: str) -> RowAction:
    return RowAction(
        "remove", "Remove", "removed", run, form=Confirmation, explanation=explanation, on_page=False, is_drastic=True
    )


class DocumentForm(ServiceForm):
    create_service = update_service = documents.put_document
    COLUMNS = {"title": ("latest_id",), "body": ("latest_id",)}

    title = forms.CharField(required=False, max_length=TITLE_LIMIT)
    body = forms.CharField(
        label="Text", required=False, strip=False, max_length=BODY_LIMIT, widget=AdminTextareaWidget({"rows": 16})
    )

    def prepare(self) -> None:
        if not self.adding:
            self.initial.update(title=self.instance.latest.title, body=self.instance.latest.body)

    def clean_body(self) -> str:
        return str(self.cleaned_data["body"]).replace("\r\n", "\n")

    def create(self, fields: dict[str, Any]) -> Document:
        return documents.put_document(actor=self.actor, **fields)[0]

    def update(self, fields: dict[str, Any], expected: dict[str, Any]) -> Document:
        row = self.instance
        place = {"task_id": row.task_id, "key": row.key, "base_revision_id": row.latest_id}
        try:
            return self.create({"body": row.latest.body, **place, **fields})
        except Conflict:
            raise Conflict("stale", f"{row} changed while you were saving. Look again.") from None


@admin.register(Document)
class DocumentAdmin(MaterialAdmin):
    summary = "Plans and other texts of tasks. Each save is a revision."
    form = DocumentForm
    row_actions = [
        removal(
            lambda actor, row: documents.remove_document(actor=actor, task_id=row.task_id, key=row.key),
            "Agents no longer see it. Its revisions are kept.",
        )
    ]
    list_display = ["__str__", "task", "key", "revision", "changed", "company"]
    list_select_related = ["company", "task", "latest"]
    search_fields = ["key", "latest__title", "task__identifier"]
    fields_when_adding = ["task", "key", "title", "body"]
    fields = [*fields_when_adding, "revision"]
    fixed_fields = ["task", "key", "revision"]

    changed = time_column("updated_at", "changed")

    def revision(self, document: Document) -> int:
        return document.latest.number

    def links(self, row: Document) -> dict[str, str]:
        return {"Revisions": row.get_absolute_url()} | super().links(row)


class AttachmentForm(ServiceForm):
    create_service = attachments.attach_file

    upload = forms.FileField(label="File")

    def create(self, fields: dict[str, Any]) -> Attachment:
        return attachments.attach_file(actor=self.actor, task=self.cleaned_data["task"], file=fields["upload"])


@admin.register(Attachment)
class AttachmentAdmin(MaterialAdmin):
    summary = "Files that are kept with tasks."
    form = AttachmentForm
    row_actions = [
        removal(
            lambda actor, row: attachments.remove_attachment(actor=actor, attachment_id=row.id),
            "Nobody can open it afterwards.",
        )
    ]
    list_display = ["filename", "task", "size", "created", "company"]
    search_fields = ["filename", "task__identifier"]
    fields_when_adding = ["task", "upload"]
    fields = ["task", "content_type", "size", "sha256", "created"]

    @admin.display(ordering="byte_size")
    def size(self, attachment: Attachment) -> str:
        return filesizeformat(attachment.byte_size)

    def links(self, row: Attachment) -> dict[str, str]:
        return {"Open the file": row.get_absolute_url()} | super().links(row)


class WorkProductForm(ServiceForm):
    create_service = attachments.add_work_product

    url = forms.CharField(required=False, max_length=2000, validators=[URLValidator(["http", "https"])])


@admin.register(WorkProduct)
class WorkProductAdmin(MaterialAdmin):
    summary = "What the work made elsewhere, such as pull requests."
    form = WorkProductForm
    list_display = ["title", "task", "type", "provider", "created", "company"]
    search_fields = ["title", "task__identifier"]
    fields_when_adding = ["task", "type", "provider", "title", "url", "summary"]
    fields = [*fields_when_adding, "created"]
