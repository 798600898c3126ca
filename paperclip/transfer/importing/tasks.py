"""Importing tasks and their threads."""

import re
import uuid
from collections import Counter
from typing import Any

from rest_framework import serializers

from agents.models import Agent
from agents.models.company import PREFIX_PATTERN
from paperclip.lib.db.fields import new_id
from paperclip.lib.rest.serializers import ApiSerializer, Timestamp
from paperclip.lib.text import BODY_LIMIT
from paperclip.transfer.importing.context import ImportContext
from paperclip.transfer.importing.materials import MaterialImporter
from paperclip.transfer.importing.projects import project_and_goal
from paperclip.transfer.packages.entries import Entry, Package, description_of
from tasks.models import Assignment, Comment, Party, Status
from tasks.models.branches import TASK_BRANCHES, branch_of
from tasks.serializers.bodies import TaskBody
from tasks.serializers.materials import LabelBody
from tasks.services.bulk_creation import TaskBatchCreator, TaskDraft
from tasks.services.creation import reserve_numbers
from tasks.services.labels import create_label

IDENTIFIER = re.compile(rf"({PREFIX_PATTERN})-([1-9][0-9]{{0,7}})")
TIMES = ("createdAt", "updatedAt", "startedAt", "completedAt", "cancelledAt", "blockedAt")
# Keys that name an agent, and their columns.
PARTIES = {
    "createdBy": "created_by_agent_id",
    "policyAuthor": "policy_author_id",
    "requester": "requester_id",
    "receiver": "receiver_id",
}


class Times(ApiSerializer):
    created_at, updated_at, started_at = Timestamp(), Timestamp(), Timestamp()
    completed_at, cancelled_at, blocked_at = Timestamp(), Timestamp(), Timestamp()


class ImportedComment(ApiSerializer):
    body = serializers.CharField(max_length=BODY_LIMIT, trim_whitespace=False)
    created_at = Timestamp()


def identifier_of(entry: Entry) -> re.Match[str] | None:
    return IDENTIFIER.fullmatch(str(entry.values.get("identifier")).upper())


def most_common_prefix(package: Package) -> str:
    prefixes = Counter(match[1] for entry in package.entries["task"] if (match := identifier_of(entry)))
    return prefixes.most_common(1)[0][0] if prefixes else ""


class TaskImporter:
    def __init__(self, context: ImportContext) -> None:
        self.context = context
        self.entries = context.package.entries["task"]
        self.label_ids: dict[str, uuid.UUID] = {}
        self.materials = MaterialImporter(context)

    def run(self) -> None:
        context = self.context
        for label in context.package.settings.parts("labels", short_for="name"):
            self.label_id(label)
        numbers = self.numbers()
        context.task_ids.rows = {entry: new_id() for entry in sorted(self.entries, key=numbers.__getitem__)}
        drafts = [self.draft(entry, task_id, numbers[entry]) for entry, task_id in context.task_ids.rows.items()]
        batch = TaskBatchCreator(
            context.actor, context.company, drafts, context.note, context.note, context.options.progress
        )
        for draft, task in zip(drafts, batch.add("Adding tasks"), strict=True):
            if task.is_escalated and task.waiting_on == Party.BOARD:
                state = "in review" if task.status == Status.IN_REVIEW else "blocked"
                context.note(draft.subject, f"It is {state} and every agent is paused, so it waits on the Board.")
        context.counts.update(task=len(drafts), comment=sum(len(draft.comments) for draft in drafts))
        context.counts["label"] = len(self.label_ids)
        self.materials.add()

    def numbers(self) -> dict[Entry, int]:
        """Number the tasks.

        A task keeps the number in its identifier, and the others are numbered after the highest.
        """
        holders: dict[int, Entry] = {}
        for entry in self.entries:
            if match := identifier_of(entry):
                holders.setdefault(int(match[2]), entry)
        numbers, last = {entry: number for number, entry in holders.items()}, max(holders, default=0)
        for entry in self.entries:
            identifier = entry.take("identifier")
            if entry not in numbers:
                numbers[entry] = last = last + 1
                if identifier:
                    self.context.note(entry, f"It could not keep the number of “{identifier}”, and has {last}.")
        reserve_numbers(self.context.company.id, last)
        return numbers

    def label_id(self, label: Entry) -> uuid.UUID | None:
        fields = self.context.validated_fields(label, LabelBody, label.pick("name", "color"))
        key = fields.get("name", "").upper().lower()
        if key and key not in self.label_ids:
            with self.context.noting_refusal(label, "A label"):
                self.label_ids[key] = create_label(**self.context.owner, **fields).id
        return self.label_ids.get(key)

    def draft(self, entry: Entry, task_id: uuid.UUID, number: int) -> TaskDraft:
        context = self.context
        draft = TaskDraft(str(entry), task_id, number, f"{context.company.task_prefix}-{number}")
        draft.inherits = "goal" not in entry.values  # our own export always states it
        values: dict[str, Any] = {
            "title": entry.text("name", "title") or entry.slug,
            "description": description_of(entry),
        }
        values |= entry.pick("status", "priority", "billingCode") | {"executionPolicy": self.policy(entry)}
        details = context.validated_fields(entry, TaskBody, values, title="Untitled") | project_and_goal(context, entry)
        draft.status, draft.policy = details.pop("status", ""), details.pop("execution_policy", None)
        if labels := entry.parts("labels", short_for="name"):
            details["label_ids"] = list(filter(None, map(self.label_id, labels)))
        draft.details = {name: value for name, value in details.items() if value}
        draft.assignment, draft.blocked_reason = self.assignment(entry), entry.text("blockedReason")
        draft.parent_id = context.id_of(context.task_ids, entry, "parent")
        blocker_ids = (context.find(context.task_ids, entry, "blocker", ref) for ref in entry.items("blockedBy"))
        draft.blocker_ids = list(filter(None, blocker_ids))
        draft.stored_columns = self.stored_columns(entry, is_billed="billing_code" in draft.details)
        comments = [self.comment(one) for one in entry.parts("comments", short_for="body")]
        draft.comments = list(filter(None, comments))
        self.materials.plan(entry, draft, comments)
        self.point_to_branch(entry, draft)
        return draft

    def point_to_branch(self, entry: Entry, draft: TaskDraft) -> None:
        """A branch is named after its task, so under a new identifier the task would seem to have changed nothing."""
        branch = entry.text("branch")
        if not branch or draft.status == Status.CANCELLED:
            return
        if draft.status == Status.DONE:
            self.context.note(entry, "Its work has not landed, and the tasks that it blocks will start without it.")
        elif branch != branch_of(draft.identifier) and IDENTIFIER.fullmatch(branch.removeprefix(TASK_BRANCHES)):
            draft.status = Status.TODO.value if draft.status == Status.IN_REVIEW else draft.status
            advice = f"Its earlier work is on the branch {branch}. Start with `git merge origin/{branch}`."
            draft.comments.append(Comment(body=f"This task was imported under a new identifier. {advice}"))
            self.context.note(
                entry, "Its work is on a branch with its old identifier, so its assignee must merge that."
            )

    def agents(self, entry: Entry, name: str) -> list[Agent]:
        found = (self.context.find(self.context.agents, entry, name, ref) for ref in entry.items(name))
        return list(dict.fromkeys(filter(None, found)))

    def assignment(self, entry: Entry) -> Assignment:
        assignees, offered = self.agents(entry, "assignee"), self.agents(entry, "offeredTo")
        person = entry.text("assigneeUser")
        if len(assignees) == 1:
            return Assignment(agent=assignees[0])
        if person in self.context.people:
            return Assignment(user=self.context.people[person])
        if person:
            self.context.note(entry, f"It was assigned to {person}, who is not on this Board.")
        return Assignment(offered=assignees or offered)

    def stored_columns(self, entry: Entry, *, is_billed: bool) -> dict[str, Any]:
        stored_columns = self.context.validated_fields(entry, Times, entry.pick(*TIMES))
        for key, column in PARTIES.items():
            if (agent_id := self.context.id_of(self.context.agents, entry, key)) and (is_billed or key != "requester"):
                stored_columns[column] = agent_id
        if "created_by_agent_id" in stored_columns:
            stored_columns["created_by_user_id"] = None
        return stored_columns | {"worker_ids": [agent.id for agent in self.agents(entry, "workers")]}

    def policy(self, entry: Entry) -> dict[str, Any] | None:
        """A package names reviewers by slug or user name, where the API has ids."""
        stages = []
        for stage in entry.part("executionPolicy").parts("stages", short_for="type"):
            reviewers = [self.reviewer(one) for one in stage.parts("participants", short_for="agent")]
            stages.append({"type": stage.text("type") or "review", "participants": list(filter(None, reviewers))})
        return {"stages": stages} if stages else None

    def reviewer(self, named: Entry) -> dict[str, str] | None:
        """A person's stage goes to the whole Board, so the importing user can replace an unknown person."""
        context = self.context
        if person := named.text("user"):
            user = context.people.get(person, context.actor.user)
            return {"type": "user", "userId": str(user.id)} if user else None
        agent = context.find(context.agents, named, "reviewer", named.take("agent"))
        return {"type": "agent", "agentId": str(agent.id)} if agent else None

    def comment(self, entry: Entry) -> Comment | None:
        context = self.context
        kind, author, person = entry.text("authorType"), entry.text("authorAgentSlug"), entry.text("authorName")
        agent, user = context.agents.row(author, entry), context.people.get(person)
        body = entry.text("body")
        if agent is None and user is None:
            if author or person or kind == "agent":
                body = body and f"{author or person or 'A former agent'} wrote:\n\n{body}"
                context.note(entry, "The author of a comment is not here, so its first line says who it was.")
            elif kind == "user":
                user = context.actor.user
                context.note(entry, "The package does not say which person wrote a comment, so it is under your name.")
        fields = context.validated_fields(entry, ImportedComment, {"body": body, **entry.pick("createdAt")})
        context.note_unread(entry, "comments.")
        return Comment(agent=agent, user=None if agent else user, **fields) if "body" in fields else None
