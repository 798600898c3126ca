"""The buttons for a task's files, documents and labels."""

import uuid
from typing import Any

from django import forms
from django.db.models import QuerySet

from agents.forms.action import Action
from agents.forms.viewer import BaseViewer
from paperclip.lib.forms import model_field
from paperclip.lib.text import as_uuid
from tasks.forms.actions import TaskAction
from tasks.models import Attachment, Document, Label, Revision, Task
from tasks.queries.lookup import lock_task
from tasks.services.attachments import attach_file, remove_attachment
from tasks.services.documents import remove_document, restore_revision
from tasks.services.editing import update_task
from tasks.services.labels import create_label


class Attach(TaskAction):
    name, label, watched, is_slow = "attach", "Attach", [], True
    file = forms.FileField(allow_empty_file=True, error_messages={"required": "Choose a file first."})

    def run(self, row: Task) -> str:
        return f"Attached {attach_file(actor=self.actor, task=row, file=self.cleaned_data['file'])}."


class RemoveAttachment(Action):
    name, model, label, done = "remove_attachment", Attachment, "Remove", "Removed {}."
    note, is_drastic = "Nobody can open it afterwards.", True

    def run(self, row: Attachment) -> None:
        remove_attachment(actor=self.actor, attachment_id=row.id)


class DocumentAction(Action):
    def lock(self) -> None:
        """A document is guarded by its task's lock."""
        super().lock()
        for row in self.rows:
            lock_task(self.actor, getattr(row, "document", row).task_id)
        del self.rows


class RemoveDocument(DocumentAction):
    name, model, label, done, watched = "remove_document", Document, "Remove", "Removed {}.", ["text"]
    note, is_drastic = "Agents no longer see it. Its revisions are kept.", True

    @classmethod
    def state(cls, row: Document) -> dict[str, Any]:
        return {"text": row.latest_id}

    @classmethod
    def describe(cls, row: Document) -> str:
        return f"Revision {row.latest.number}."

    def run(self, row: Document) -> None:
        remove_document(actor=self.actor, task_id=row.task_id, key=row.key)


class RestoreRevision(DocumentAction):
    name, model, label, watched = "restore_revision", Revision, "Restore this revision", ["document"]

    @classmethod
    def state(cls, row: Revision) -> dict[str, Any]:
        return {"document": row.document.latest_id}

    @classmethod
    def describe(cls, row: Revision) -> str:
        return RemoveDocument.describe(row.document)

    @classmethod
    def company_id(cls, viewer: BaseViewer, row: Revision) -> uuid.UUID:
        return row.document.company_id

    def queryset(self) -> QuerySet[Revision]:
        return self.actor.scope(Revision.objects.all(), "document__company_id")

    def run(self, row: Revision) -> str:
        new = restore_revision(actor=self.actor, task_id=row.document.task_id, key=row.document.key, revision_id=row.id)
        return f"Restored revision {row.number}, as revision {new.latest.number}."


class SetLabels(TaskAction):
    """Applies only the ticks that changed, so a label that an agent added meanwhile stays."""

    name, label, done, watched = "set_labels", "Save labels", "Changed the labels of {}.", []
    new_label = model_field(Label, "name", required=False, label="New label")
    color = model_field(Label, "color", required=False)

    def run(self, row: Task) -> None:
        shown, ticked = ([as_uuid(ref) for ref in self.request.POST.getlist(name)] for name in ("shown", "ticked"))
        kept = [pk for pk in row.label_ids if pk in ticked or pk not in shown]
        added = [pk for pk in ticked if pk and pk not in shown]
        update_task(actor=self.actor, task_id=row.id, label_ids=[*kept, *added, *self.typed_label(row)])

    def typed_label(self, task: Task) -> list[uuid.UUID]:
        name, color = self.cleaned_data["new_label"], self.cleaned_data["color"]
        if not name:
            return []
        known = Label.objects.filter(company_id=task.company_id, name__iexact=name).first()
        fields = {"name": name} | ({"color": color} if color else {})
        return [(known or create_label(actor=self.actor, company_id=task.company_id, **fields)).id]
