"""The tasks of an export, with their threads and materials. Only one batch of them is in memory at a time."""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from django.contrib.auth.models import User

from agents.models import Company
from paperclip.lib.progress import Progress
from paperclip.lib.rest.serializers import render
from paperclip.transfer.exporting.writer import Values, Writer
from paperclip.transfer.importing.materials import WORK_PRODUCT
from paperclip.transfer.importing.tasks import PARTIES, Times
from paperclip.transfer.packages.entries import present
from tasks.models import (
    Attachment,
    Comment,
    Dependency,
    Document,
    Revision,
    Task,
    TaskBranch,
    WaitReason,
    WorkProduct,
    stages,
)
from tasks.models.branches import branch_of
from tasks.serializers.materials import WorkProductBody

T = TypeVar("T")
TASKS_PER_BATCH = 500


def export_tasks(company: Company, out: Writer, progress: Progress) -> None:
    labels = list(company.labels.order_by("name"))
    out.write_settings({"labels": [{"name": label.name, "color": label.color} for label in labels]})
    label_names = {label.id: label.name for label in labels}
    usernames: dict[int | None, str] = dict(User.objects.values_list("id", "username"))
    done, total, last = 0, company.tasks.count(), -1
    while tasks := list(company.tasks.filter(number__gt=last).order_by("number")[:TASKS_PER_BATCH]):
        out.write_settings({"tasks": TaskBatchWriter(out, tasks, label_names, usernames).write()}, continued=done > 0)
        done, last = done + len(tasks), tasks[-1].number
        progress("Exporting tasks", done, total)


def task_slugs(ids: Iterable[uuid.UUID | None]) -> dict[uuid.UUID | None, str]:
    named = Task.objects.filter(id__in=set(filter(None, ids))).values_list("id", "identifier")
    return {task_id: identifier.lower() for task_id, identifier in named}


def grouped(rows: Iterable[T], column: str = "task_id") -> dict[uuid.UUID, list[T]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups


class TaskBatchWriter:
    """Writes one batch of tasks, which it reads in a fixed number of queries."""

    def __init__(
        self, out: Writer, tasks: list[Task], label_names: dict[uuid.UUID, str], usernames: dict[int | None, str]
    ) -> None:
        self.out, self.tasks, self.label_names, self.usernames = out, tasks, label_names, usernames
        ids = [task.id for task in tasks]
        kept: Values = {"task_id__in": ids, "removed_at": None}
        documents = list(Document.objects.filter(**kept).order_by("id"))
        links = list(Dependency.objects.filter(task_id__in=ids).order_by("blocker__number"))
        self.comments = grouped(Comment.objects.filter(task_id__in=ids).defer("words").order_by("number"))
        self.blockers, self.documents = grouped(links), grouped(documents)
        self.revisions = grouped(Revision.objects.filter(document__in=documents).order_by("number"), "document_id")
        self.attachments = grouped(Attachment.objects.filter(**kept).order_by("id"))
        self.products = grouped(WorkProduct.objects.filter(**kept).order_by("id"))
        with_work = TaskBranch.objects.filter(
            task_id__in=[task.id for task in tasks if task.has_branch], landed_at=None
        )
        self.unlanded = set(with_work.exclude(head="").values_list("task_id", flat=True))
        self.slugs = out.slugs | {task.id: task.identifier.lower() for task in tasks}
        self.slugs |= task_slugs([*(task.parent_id for task in tasks), *(link.blocker_id for link in links)])

    def write(self) -> Values:
        """Write the tasks' files, and return their settings by slug."""
        settings = {}
        for task in self.tasks:
            key, named = self.slugs[task.id], {"assignee": task.assignee_agent_id, "project": task.project_id}
            front = {"name": task.title} | self.out.references(named)
            self.out.write_entry("issues", key, f"tasks/{key}/TASK.md", front, task.description)
            settings[key] = present(self.task_fields(task) | self.related_rows(task)) | {
                "goal": self.slugs.get(task.goal_id)
            }
        return settings

    def slugs_of(self, ids: Iterable[uuid.UUID]) -> list[str]:
        return [self.slugs[row_id] for row_id in ids if row_id in self.slugs]

    def task_fields(self, task: Task) -> Values:
        parties = {key: getattr(task, column) for key, column in PARTIES.items()}
        return {
            "identifier": task.identifier,
            "status": task.status,
            "branch": branch_of(task.identifier) if task.id in self.unlanded else "",
            "priority": task.priority,
            "billingCode": task.billing_code,
            "labels": [self.label_names[label_id] for label_id in task.label_ids],
            "assigneeUser": self.usernames.get(task.assignee_user_id),
            "offeredTo": [] if task.is_assigned else self.slugs_of(task.offered_to_ids),
            "workers": self.slugs_of(task.worker_ids),
            "blockedBy": self.slugs_of(link.blocker_id for link in self.blockers[task.id]),
            "blockedReason": task.blocked_reason if task.waiting_reason == WaitReason.BLOCKED else "",
            "executionPolicy": present({"stages": [self.stage(stage) for stage in stages(task)]}),
            "parent": self.slugs.get(task.parent_id),
            **self.out.references(parties),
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

    def related_rows(self, task: Task) -> Values:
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
        self.out.write(path, latest.pop("body", ""))
        return present({"key": document.key, "format": "markdown", "path": path, **latest, "revisions": earlier})

    def attachment(self, file: Attachment, comment_index: int | None) -> Values:
        self.out.blobs[file.sha256] = str(file.file.name)
        described = {"originalFilename": file.filename, "contentType": file.content_type, "byteSize": file.byte_size}
        return present({"id": file.id, "sha256": file.sha256, **described, "commentIndex": comment_index})
