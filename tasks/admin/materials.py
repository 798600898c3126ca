"""The admin of labels, documents, attachments and work products."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.validators import URLValidator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat
from django.urls import reverse

from agents.admin.base import BoardAdmin, history_url
from agents.admin.filters import BY_COMPANY
from agents.forms.base import EditForm
from paperclip.lib.admin.cells import time_column
from paperclip.lib.forms import Prose, model_field
from tasks.forms.materials import RemoveAttachment, RemoveDocument
from tasks.models import Attachment, Document, Label, WorkProduct
from tasks.queries.lookup import task_id_of
from tasks.services import attachments, labels


class LabelForm(EditForm):
    name = model_field(Label, "name")
    color = model_field(Label, "color", label="Colour", widget=forms.ColorInput)

    def perform(self) -> None:
        self.save(labels.create_label, labels.update_label, self.changes)


@admin.register(Label)
class LabelAdmin(BoardAdmin):
    summary = "Tags for tasks."
    add_with = edit_with = LabelForm
    ordering = ["name"]
    list_display = ["name", "color", "company"]
    list_select_related = ["company"]
    list_filter = [BY_COMPANY]
    search_fields = ["name"]
    fields = ["company"]

    def links(self, row: Label) -> dict[str, str]:
        return {"Its tasks": f"{row.company.get_absolute_url()}issues?label={row.id}"} | super().links(row)


class MaterialAdmin(BoardAdmin):
    ordering = ["-id"]
    list_select_related = ["company", "task"]
    list_filter = [BY_COMPANY]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(removed_at=None)

    def links(self, row: Any) -> dict[str, str]:
        return {"Open its task": row.task.get_absolute_url(), "History": history_url(row.task)}


@admin.register(Document)
class DocumentAdmin(MaterialAdmin):
    summary = "Plans and other texts of tasks. They are written on the task's page."
    buttons = [RemoveDocument]
    list_display = ["__str__", "task", "key", "revision", "changed", "company"]
    list_select_related = ["company", "task", "latest"]
    search_fields = ["key", "latest__title", "task__identifier"]
    fields = ["task", "key", "revision", "text"]

    changed = time_column("updated_at", "changed")

    def text(self, document: Document) -> str:
        return document.latest.body

    def revision(self, document: Document) -> int:
        return document.latest.number

    def links(self, row: Document) -> dict[str, str]:
        edit = reverse("edit-task-document", args=[row.company.task_prefix, row.task.identifier, row.key])
        return {"Edit": edit, "Revisions": row.get_absolute_url()} | super().links(row)


@admin.register(Attachment)
class AttachmentAdmin(MaterialAdmin):
    summary = "Files that are kept with tasks. They are attached on the task's page."
    buttons = [RemoveAttachment]
    list_display = ["filename", "task", "size", "created", "company"]
    search_fields = ["filename", "task__identifier"]
    fields = ["task", "content_type", "size", "sha256", "created"]

    @admin.display(ordering="byte_size")
    def size(self, attachment: Attachment) -> str:
        return filesizeformat(attachment.byte_size)

    def links(self, row: Attachment) -> dict[str, str]:
        return {"Open the file": row.get_absolute_url()} | super().links(row)


class WorkProductForm(EditForm):
    task = forms.CharField(max_length=40, help_text="A task's identifier.")
    type = model_field(WorkProduct, "type")
    provider = model_field(WorkProduct, "provider")
    title = model_field(WorkProduct, "title")
    url = forms.CharField(required=False, max_length=2000, validators=[URLValidator(["http", "https"])], label="URL")
    summary = Prose(max_length=2000)

    def perform(self) -> None:
        fields = dict(self.changes)
        task_id = task_id_of(self.actor, fields.pop("task"))
        self.row = attachments.add_work_product(actor=self.actor, task_id=task_id, **fields)


@admin.register(WorkProduct)
class WorkProductAdmin(MaterialAdmin):
    summary = "What the work made elsewhere, such as pull requests."
    add_with = WorkProductForm
    list_display = ["title", "task", "type", "provider", "created", "company"]
    search_fields = ["title", "task__identifier"]
    fields = ["task", "type", "provider", "url", "summary", "created"]
