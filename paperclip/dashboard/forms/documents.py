from typing import Any

from agents.forms.base import EditForm
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.errors import Conflict
from paperclip.lib.forms import Prose, model_field
from tasks.models import Document, Revision, Task
from tasks.queries.lookup import lock_task
from tasks.services.documents import put_document


class DocumentForm(EditForm):
    title = model_field(Revision, "title")
    key = model_field(Document, "key", help_text="What agents call it, such as plan. It cannot change.")
    body = Prose(rows=14, label="Text", strip=False, help_text="Markdown.")
    change_summary = model_field(Revision, "change_summary", label="What changed (optional)")

    def __init__(self, viewer: Viewer, task: Task, document: Document | None) -> None:
        self.task = task
        super().__init__(viewer, document)

    def prepare(self) -> None:
        del self.fields["key" if self.row else "change_summary"]

    def locked_row(self) -> Document:
        """A document is guarded by its task's lock."""
        return lock_task(self.actor, self.task.id).documents.get(id=self.row.id)

    def stored(self, name: str) -> Any:
        return "" if name == "change_summary" else getattr(self.row.latest, name)

    def behind(self, name: str) -> Any:
        return self.row.removed_at

    def describe(self, name: str) -> str:
        return "removed" if self.row.removed_at else super().describe(name)

    def perform(self) -> None:
        fields, row = dict(self.cleaned_data), self.row
        if row and not (self.changes or row.removed_at):
            return
        if row:
            fields |= {"key": row.key, "base_revision_id": None if row.removed_at else row.latest_id}
        try:
            self.row, _ = put_document(actor=self.actor, task_id=self.task.id, **fields)
        except Conflict:
            self.add_error("key", "This task has a document with that key. Choose another.")
