"""A task's files, documents and labels."""

import uuid

from paperclip.dashboard.actions.base import Action
from paperclip.dashboard.actions.tasks import Ids
from paperclip.dashboard.forms.base import model_field
from paperclip.lib.db.locking import in_transaction, lock_company
from paperclip.lib.errors import Invalid, NotFound
from tasks.models import Document, Label, Revision, Task
from tasks.queries.lookup import lock_task
from tasks.services.attachments import attach_file, remove_attachment
from tasks.services.documents import remove_document, restore_revision
from tasks.services.editing import update_task
from tasks.services.labels import create_label


class Attach(Action):
    def perform(self) -> None:
        task, file = self.actor.get(Task, self.cleaned_data["target"]), self.viewer.request.FILES.get("file")
        if file is None:
            raise Invalid("file_required", "Choose a file first.")
        self.add_message(f"Attached {attach_file(actor=self.actor, task=task, file=file)}.")


class RemoveAttachment(Action):
    def perform(self) -> None:
        remove_attachment(actor=self.actor, attachment_id=self.cleaned_data["target"])
        self.add_message("The file is removed.")


class RemoveDocument(Action):
    def perform(self) -> None:
        document = self.actor.get(Document, self.cleaned_data["target"])
        remove_document(actor=self.actor, task_id=document.task_id, key=document.key)
        self.add_message(f"Removed “{document}”.")


class RestoreRevision(Action):
    def perform(self) -> None:
        old = Revision.objects.filter(id=self.cleaned_data["target"], document__company=self.viewer.company).first()
        if old is None:
            raise NotFound("revision")
        new = restore_revision(actor=self.actor, task_id=old.document.task_id, key=old.document.key, revision_id=old.id)
        self.add_message(f"Restored revision {old.number}, as revision {new.latest.number}.")


class SetLabels(Action):
    """Applies only the ticks that changed, so a label that an agent added meanwhile stays."""

    shown, ticked = Ids(required=False), Ids(required=False)
    name = model_field(Label, "name", required=False, label="New label")
    color = model_field(Label, "color", required=False)

    def perform(self) -> None:
        self.add_message(f"Changed the labels of {self.relabel().identifier}.")

    @in_transaction
    def relabel(self) -> Task:
        asked = self.cleaned_data
        company_id = self.actor.get(Task, asked["target"]).company_id
        lock_company(company_id)  # A new label needs this lock, which must be taken before the task's.
        task, shown = lock_task(self.actor, asked["target"]), set(asked["shown"])
        kept = [pk for pk in task.label_ids if pk in asked["ticked"] or pk not in shown]
        added = [pk for pk in asked["ticked"] if pk not in shown] + self.typed_label(company_id)
        label_ids = list(dict.fromkeys(kept + added))
        return update_task(actor=self.actor, task_id=task.id, label_ids=label_ids).task

    def typed_label(self, company_id: uuid.UUID) -> list[uuid.UUID]:
        fields = {name: value for name in ("name", "color") if (value := self.cleaned_data[name])}
        if "name" not in fields:
            return []
        known = Label.objects.filter(company_id=company_id, name__iexact=fields["name"]).first()
        return [(known or create_label(actor=self.actor, company_id=company_id, **fields)).id]
