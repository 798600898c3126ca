from typing import Any

from django import forms

from paperclip.dashboard.forms.base import CompanyForm, Prose, model_field
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.errors import Conflict
from tasks.models import Document, Revision, Task
from tasks.queries.materials import documents_of
from tasks.services.documents import put_document


class DocumentForm(CompanyForm):
    """A save over a revision that the person has not seen is refused once, and that revision is shown."""

    base_revision_id = forms.UUIDField(required=False, widget=forms.HiddenInput)
    title = model_field(Revision, "title")
    key = model_field(Document, "key", help_text="What agents call it, such as plan. It cannot change.")
    body = Prose(rows=14, label="Text", strip=False, help_text="Markdown.")
    change_summary = model_field(Revision, "change_summary", label="What changed (optional)")

    newer: Revision | None = None

    def __init__(self, viewer: Viewer, task: Task, document: Document | None) -> None:
        super().__init__(viewer, viewer.request.POST if viewer.request.method == "POST" else None)
        self.task, self.document = task, document
        del self.fields["key" if document else "change_summary"]
        if document:
            self.initial = {"base_revision_id": None if document.removed_at else document.latest_id}
            self.initial |= {"title": document.latest.title, "body": document.latest.body}

    def perform(self) -> None:
        fields: dict[str, Any] = self.cleaned_data | ({"key": self.document.key} if self.document else {})
        try:
            self.document, _ = put_document(actor=self.actor, task_id=self.task.id, **fields)
        except Conflict:
            if self.document is None:
                self.add_error("key", "This task has a document with that key. Choose another.")
            else:
                self.show_newer_revision(self.document.key)

    def show_newer_revision(self, key: str) -> None:
        current = documents_of(self.task).filter(key=key).first()
        self.newer = current.latest if current else None
        self.data["base_revision_id"] = str(current.latest_id) if current else ""  # type: ignore[index]
        if self.newer:
            news = (
                f"revision {self.newer.number} was saved. It is shown below. Save again to replace it with your text."
            )
        else:
            news = "this document was removed. Save again to bring it back."
        self.add_error(None, f"While you were editing, {news}")
