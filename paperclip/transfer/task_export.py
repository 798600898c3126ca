"""The tasks of an export, with their threads and materials, in a fixed number of queries."""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from django.contrib.auth.models import User

from agents.rest.serializers import render
from paperclip.transfer.materials import WORK_PRODUCT
from paperclip.transfer.package import present
from paperclip.transfer.work import PARTIES, Times
from tasks.api.material_serializers import WorkProductBody
from tasks.models import Attachment, Comment, Dependency, Document, Revision, Task, WaitReason, WorkProduct
from tasks.review import stages

if TYPE_CHECKING:
    from paperclip.transfer.exporting import Export

T = TypeVar("T")
Values = dict[str, Any]


def grouped(rows: Iterable[T], column: str = "task_id") -> dict[uuid.UUID, list[T]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups


class TaskExport:
    def __init__(self, export: "Export") -> None:
        self.export, self.slugs, company = export, export.slugs, export.company
        kept: Values = {"company": company, "removed_at": None}
        self.comments = grouped(Comment.objects.filter(company=company).order_by("number"))
        self.blockers = grouped(Dependency.objects.filter(task__company=company).order_by("blocker__number"))
        self.documents = grouped(Document.objects.filter(**kept).order_by("id"))
        self.revisions = grouped(Revision.objects.filter(document__company=company).order_by("number"), "document_id")
        self.attachments = grouped(Attachment.objects.filter(**kept).order_by("id"))
        self.products = grouped(WorkProduct.objects.filter(**kept).order_by("id"))
        self.labels = {label.id: label for label in company.labels.order_by("name")}
        self.usernames: dict[int | None, str] = dict(User.objects.values_list("id", "username"))

    def add(self) -> None:
        export = self.export
        export.settings["labels"] = [{"name": label.name, "color": label.color} for label in self.labels.values()]
        tasks = list(export.company.tasks.order_by("number"))
        self.slugs |= {task.id: task.identifier.lower() for task in tasks}
        for task in tasks:
            key, named = self.slugs[task.id], {"assignee": task.assignee_agent_id, "project": task.project_id}
            front = {"name": task.title} | export.references(named)
            export.write_entry("issues", key, f"tasks/{key}/TASK.md", front, task.description)
            settings = present(self.standing(task) | self.belongings(task))
            export.settings["tasks"][key] = settings | {"goal": self.slugs.get(task.goal_id)}

    def slugs_of(self, ids: Iterable[uuid.UUID]) -> list[str]:
        return [self.slugs[row_id] for row_id in ids if row_id in self.slugs]

    def standing(self, task: Task) -> Values:
        parties = {key: getattr(task, column) for key, column in PARTIES.items()}
        return {
            "identifier": task.identifier,
            "status": task.status,
            "priority": task.priority,
            "billingCode": task.billing_code,
            "labels": [self.labels[label_id].name for label_id in task.label_ids],
            "assigneeUser": self.usernames.get(task.assignee_user_id),
            "offeredTo": [] if task.is_assigned else self.slugs_of(task.offered_to_ids),
            "workers": self.slugs_of(task.worker_ids),
            "blockedBy": self.slugs_of(link.blocker_id for link in self.blockers[task.id]),
            "blockedReason": task.blocked_reason if task.waiting_reason == WaitReason.BLOCKED else "",
            "executionPolicy": present({"stages": [self.stage(stage) for stage in stages(task)]}),
            **self.export.references({"parent": task.parent_id} | parties),
            **render(Times, task),
        }

    def stage(self, stage: Values) -> Values:
        participants = [
            {"agent": self.slugs.get(uuid.UUID(one["agentId"]))}
            if one["type"] == "agent"
            else {"user": self.usernames.get(int(one["userId"]))}
            for one in stage["participants"]
        ]
        return {"type": stage["type"], "participants": participants}

    def belongings(self, task: Task) -> Values:
        comments = self.comments[task.id]
        places: dict[uuid.UUID | None, int] = {comment.id: place for place, comment in enumerate(comments)}
        products = [render(WorkProductBody, product) for product in self.products[task.id]]
        return {
            "comments": [self.comment(comment) for comment in comments],
            "documents": [self.document(document) for document in self.documents[task.id]],
            "attachments": [self.attachment(file, places.get(file.comment_id)) for file in self.attachments[task.id]],
            "workProducts": [present(product, WORK_PRODUCT) for product in products],
        }

    def comment(self, comment: Comment) -> Values:
        author = {
            "authorAgentSlug": self.slugs.get(comment.agent_id),
            "authorName": self.usernames.get(comment.user_id),
        }
        return present(
            {"body": comment.body, "authorType": comment.actor_type, **author, "createdAt": comment.created_at}
        )

    def document(self, document: Document) -> Values:
        *earlier, latest = (
            present({"title": revision.title, "changeSummary": revision.change_summary, "body": revision.body})
            for revision in self.revisions[document.id]
        )
        path = f"tasks/{self.slugs[document.task_id]}/documents/{document.key}.md"
        self.export.write(path, latest.pop("body", ""))
        return present({"key": document.key, "format": "markdown", "path": path, **latest, "revisions": earlier})

    def attachment(self, file: Attachment, comment_index: int | None) -> Values:
        self.export.write_blob(file.sha256, file.byte_size, file.file)
        described = {"originalFilename": file.filename, "contentType": file.content_type, "byteSize": file.byte_size}
        return present({"id": file.id, "sha256": file.sha256, **described, "commentIndex": comment_index})
