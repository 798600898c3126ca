"""Importing the documents, files and work products of tasks."""

import hashlib
import posixpath
import re
import uuid
from collections.abc import Callable
from functools import partial

from django.core.files.base import ContentFile

from paperclip.lib.db.fields import new_id
from paperclip.transfer.importing.context import ImportContext
from paperclip.transfer.packages.entries import Entry
from paperclip.transfer.packages.files import MB, broken_package, safe_path
from tasks.models import Attachment, Comment
from tasks.serializers.materials import DocumentBody, WorkProductBody
from tasks.services.attachments import SIZE_LIMIT, add_attachment, add_work_product, store_file
from tasks.services.bulk_creation import TaskDraft
from tasks.services.documents import put_document

WORK_PRODUCT = ("type", "provider", "title", "url", "summary", "metadata")
# Matches a link to an image in text from the Node product, or to one of our own attachments.
FILE_LINK = re.compile(r"/api/(?:assets|attachments)/([0-9a-f-]{36})/content")


class MaterialImporter:
    """Plans the materials before the tasks are written, because comments may link to files and can never be edited."""

    def __init__(self, context: ImportContext) -> None:
        self.context, self.package = context, context.package
        images = self.package.settings.parts("embeddedAssets", short_for="assetId")
        self.images = {image.text("assetId"): image.pick("sha256", "originalFilename") for image in images}
        self.new_ids: dict[str, uuid.UUID] = {
            str(file["id"]): new_id()
            for entry in self.package.entries["task"]
            if isinstance(files := entry.values.get("attachments"), list)
            for file in files
            if isinstance(file, dict) and "id" in file
        }
        self.taken: set[uuid.UUID] = set()
        self.steps: list[Callable[[], None]] = []

    def add(self) -> None:
        for done, step in enumerate(self.steps, 1):
            step()
            self.context.options.progress("Adding documents and files", done, len(self.steps))

    def plan(self, entry: Entry, draft: TaskDraft, comments: list[Comment | None]) -> None:
        planned = len(self.steps)
        for file in entry.parts("attachments", short_for="sha256"):
            index = file.take("commentIndex")
            comment = comments[index] if isinstance(index, int) and 0 <= index < len(comments) else None
            self.plan_file(file, draft, self.new_ids.get(file.text("id")) or new_id(), comment)
        relink = partial(self.relink, entry, draft)
        draft.details["description"] = relink(draft.details.get("description", ""))
        for comment in draft.comments:
            comment.body = relink(comment.body)
        for document in self.documents(entry):
            document.body = relink(document.body)
            self.steps.append(partial(self.add_document, document, draft.id))
        for product in entry.parts("workProducts", short_for="title"):
            self.steps.append(partial(self.add_product, product, draft.id))
        draft.stored_columns["has_materials"] = len(self.steps) > planned

    def relink(self, entry: Entry, draft: TaskDraft, text: str) -> str:
        """Point the text's file links at the new ids.

        An image becomes an attachment of the first task that shows it.
        """

        def new_link(link: re.Match[str]) -> str:
            if image := self.images.pop(link[1], None):
                self.new_ids[link[1]] = new_id()
                self.plan_file(entry.inner(image), draft, self.new_ids[link[1]], None)
            return Attachment(id=self.new_ids[link[1]]).get_absolute_url() if link[1] in self.new_ids else link[0]

        return FILE_LINK.sub(new_link, text)

    def existing(self, entry: Entry, path: str) -> str:
        if path not in self.package.members:
            raise broken_package(f"{entry.path} needs the file {path}, which is not in the package.")
        return path

    def documents(self, entry: Entry) -> list[Entry]:
        """Return the documents that the task lists, and any others in its `documents` folder."""
        listed = entry.parts("documents", short_for="key")
        for document in listed:
            document.values["key"] = key = document.text("key")
            path = safe_path(document.text("path") or f"{entry.folder}/documents/{key}.md")
            document.body = self.package.text(self.existing(entry, path))
        for path in self.package.below.get(f"{entry.folder}/documents", []):
            if path in self.package.unread and path.endswith(".md"):
                listed.append(entry.inner({"key": posixpath.basename(path).removesuffix(".md").lower()}))
                listed[-1].body = self.package.text(path)
        return listed

    def add_document(self, document: Entry, task_id: uuid.UUID) -> None:
        context, key, base_id = self.context, document.text("key"), None
        document.take("format")
        revisions = [*document.parts("revisions", short_for="body"), document]
        document.values["body"] = document.body
        with context.noting_refusal(document, f"The document “{key}”"):
            for revision in revisions:
                content = {"body": ""} | context.validated_fields(
                    revision, DocumentBody, revision.pick("title", "body", "changeSummary")
                )
                put = put_document(actor=context.actor, task_id=task_id, key=key, base_revision_id=base_id, **content)
                base_id = put[0].latest_id
            context.counts["document"] += 1
        context.note_unread(document, "documents.")

    def add_product(self, product: Entry, task_id: uuid.UUID) -> None:
        fields = {"type": "artifact", "provider": "import", "title": "Untitled"}
        fields |= self.context.validated_fields(product, WorkProductBody, product.pick(*WORK_PRODUCT))
        with self.context.noting_refusal(product, "A work product"):
            add_work_product(actor=self.context.actor, task_id=task_id, **fields)
            self.context.counts["work product"] += 1
        self.context.note_unread(product, "workProducts.")

    def plan_file(self, file: Entry, draft: TaskDraft, file_id: uuid.UUID, comment: Comment | None) -> None:
        digest = file.text("sha256").lower()
        path, name = self.existing(file, safe_path(digest, "blobs")), file.text("originalFilename") or digest[:12]
        if not 0 < self.package.members[path].size <= SIZE_LIMIT:
            self.package.unread.discard(path)
            self.context.note(
                file, f"“{name}” was left out: a file must have content, and at most {SIZE_LIMIT // MB} MB."
            )
            return
        file_id = new_id() if file_id in self.taken else file_id
        self.taken.add(file_id)
        self.steps.append(partial(self.add_file, file, path, name, id=file_id, task_id=draft.id, comment=comment))

    def add_file(self, file: Entry, path: str, name: str, **columns: object) -> None:
        context, content = self.context, self.package.content(path)
        if hashlib.sha256(content).hexdigest() != posixpath.basename(path):
            raise broken_package(f"{path} is damaged: its content does not match its name.")
        if context.options.is_preview:
            columns |= {"filename": name[-255:], "byte_size": len(content)}
        else:
            columns |= store_file(context.company.id, ContentFile(content, name))
            context.stored.append(str(columns["file"]))
        with context.noting_refusal(file, f"“{name}”"):
            add_attachment(actor=context.actor, **columns)  # type: ignore[arg-type]
            context.counts["attachment"] += 1
