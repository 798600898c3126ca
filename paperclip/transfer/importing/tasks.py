"""Importing tasks and their threads."""

import re
import uuid
from collections import Counter
from typing import Any

from rest_framework import serializers

from agents.models import Agent
from agents.models.company import PREFIX_PATTERN
from paperclip.lib.db.fields import new_id
from paperclip.lib.rest.serializers import Timestamp, Wire
from paperclip.lib.text import BODY_LIMIT
from paperclip.transfer.importing.context import Arrival
from paperclip.transfer.importing.materials import Materials
from paperclip.transfer.importing.projects import placement
from paperclip.transfer.packages.entries import Entry, Package, described
from tasks.models import Assignment, Comment, Party, Status
from tasks.serializers.bodies import TaskBody
from tasks.serializers.materials import LabelBody
from tasks.services.bulk_creation import Batch, Draft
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


class Times(Wire):
    created_at, updated_at, started_at = Timestamp(), Timestamp(), Timestamp()
    completed_at, cancelled_at, blocked_at = Timestamp(), Timestamp(), Timestamp()


class Said(Wire):
    body = serializers.CharField(max_length=BODY_LIMIT, trim_whitespace=False)
    created_at = Timestamp()


def identifier_of(entry: Entry) -> re.Match[str] | None:
    return IDENTIFIER.fullmatch(str(entry.values.get("identifier")).upper())


def usual_prefix(package: Package) -> str:
    prefixes = Counter(match[1] for entry in package.entries["task"] if (match := identifier_of(entry)))
    return prefixes.most_common(1)[0][0] if prefixes else ""


class Work:
    def __init__(self, arrival: Arrival) -> None:
        self.arrival = arrival
        self.entries = arrival.package.entries["task"]
        self.label_ids: dict[str, uuid.UUID] = {}
        self.materials = Materials(arrival)

    def bring_in(self) -> None:
        arrival = self.arrival
        for label in arrival.package.settings.parts("labels", short_for="name"):
            self.label_id(label)
        numbers = self.numbers()
        arrival.task_ids.rows = {entry: new_id() for entry in sorted(self.entries, key=numbers.__getitem__)}
        drafts = [self.draft(entry, task_id, numbers[entry]) for entry, task_id in arrival.task_ids.rows.items()]
        batch = Batch(arrival.actor, arrival.company, drafts, arrival.note, arrival.note, arrival.options.progress)
        for draft, task in zip(drafts, batch.add("Adding tasks"), strict=True):
            if task.is_escalated and task.waiting_on == Party.BOARD:
                state = "in review" if task.status == Status.IN_REVIEW else "blocked"
                arrival.note(draft.subject, f"It is {state} and every agent is paused, so it waits on the Board.")
        arrival.counts.update(task=len(drafts), comment=sum(len(draft.comments) for draft in drafts))
        arrival.counts["label"] = len(self.label_ids)
        self.materials.add()

    def numbers(self) -> dict[Entry, int]:
        """Each keeps the number of its identifier. The rest follow the highest."""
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
                    self.arrival.note(entry, f"It could not keep the number of “{identifier}”, and has {last}.")
        reserve_numbers(self.arrival.company.id, last)
        return numbers

    def label_id(self, label: Entry) -> uuid.UUID | None:
        fields = self.arrival.fit(label, LabelBody, label.pick("name", "color"))
        key = fields.get("name", "").upper().lower()
        if key and key not in self.label_ids:
            with self.arrival.trying(label, "A label"):
                self.label_ids[key] = create_label(**self.arrival.owner, **fields).id
        return self.label_ids.get(key)

    def draft(self, entry: Entry, task_id: uuid.UUID, number: int) -> Draft:
        arrival = self.arrival
        draft = Draft(str(entry), task_id, number, f"{arrival.company.task_prefix}-{number}")
        draft.inherits = "goal" not in entry.values  # our own export always states it
        values: dict[str, Any] = {"title": entry.text("name", "title") or entry.slug, "description": described(entry)}
        values |= entry.pick("status", "priority", "billingCode") | {"executionPolicy": self.policy(entry)}
        details = arrival.fit(entry, TaskBody, values, title="Untitled") | placement(arrival, entry)
        draft.status, draft.policy = details.pop("status", ""), details.pop("execution_policy", None)
        if labels := entry.parts("labels", short_for="name"):
            details["label_ids"] = list(filter(None, map(self.label_id, labels)))
        draft.details = {name: value for name, value in details.items() if value}
        draft.assignment, draft.blocked_reason = self.assignment(entry), entry.text("blockedReason")
        draft.parent_id = arrival.id_of(arrival.task_ids, entry, "parent")
        blocker_ids = (arrival.find(arrival.task_ids, entry, "blocker", ref) for ref in entry.items("blockedBy"))
        draft.blocker_ids = list(filter(None, blocker_ids))
        draft.past = self.past(entry, is_billed="billing_code" in draft.details)
        comments = [self.comment(one) for one in entry.parts("comments", short_for="body")]
        draft.comments = list(filter(None, comments))
        self.materials.plan(entry, draft, comments)
        return draft

    def agents(self, entry: Entry, name: str) -> list[Agent]:
        found = (self.arrival.find(self.arrival.agents, entry, name, ref) for ref in entry.items(name))
        return list(dict.fromkeys(filter(None, found)))

    def assignment(self, entry: Entry) -> Assignment:
        assignees, offered = self.agents(entry, "assignee"), self.agents(entry, "offeredTo")
        person = entry.text("assigneeUser")
        if len(assignees) == 1:
            return Assignment(agent=assignees[0])
        if person in self.arrival.people:
            return Assignment(user=self.arrival.people[person])
        if person:
            self.arrival.note(entry, f"It was assigned to {person}, who is not on this Board.")
        return Assignment(offered=assignees or offered)

    def past(self, entry: Entry, *, is_billed: bool) -> dict[str, Any]:
        past = self.arrival.fit(entry, Times, entry.pick(*TIMES))
        for key, column in PARTIES.items():
            if (agent_id := self.arrival.id_of(self.arrival.agents, entry, key)) and (is_billed or key != "requester"):
                past[column] = agent_id
        if "created_by_agent_id" in past:
            past["created_by_user_id"] = None
        return past | {"worker_ids": [agent.id for agent in self.agents(entry, "workers")]}

    def policy(self, entry: Entry) -> dict[str, Any] | None:
        """A package names reviewers by slug or user name, where the API has ids."""
        stages = []
        for stage in entry.part("executionPolicy").parts("stages", short_for="type"):
            reviewers = [self.reviewer(one) for one in stage.parts("participants", short_for="agent")]
            stages.append({"type": stage.text("type") or "review", "participants": list(filter(None, reviewers))})
        return {"stages": stages} if stages else None

    def reviewer(self, named: Entry) -> dict[str, str] | None:
        """A person's stage goes to the Board whoever they are, so the importer can stand in."""
        arrival = self.arrival
        if person := named.text("user"):
            user = arrival.people.get(person, arrival.actor.user)
            return {"type": "user", "userId": str(user.id)} if user else None
        agent = arrival.find(arrival.agents, named, "reviewer", named.take("agent"))
        return {"type": "agent", "agentId": str(agent.id)} if agent else None

    def comment(self, said: Entry) -> Comment | None:
        arrival = self.arrival
        kind, author, person = said.text("authorType"), said.text("authorAgentSlug"), said.text("authorName")
        agent, user = arrival.agents.row(author, said), arrival.people.get(person)
        body = said.text("body")
        if agent is None and user is None:
            if author or person or kind == "agent":
                body = body and f"{author or person or 'A former agent'} wrote:\n\n{body}"
                arrival.note(said, "The author of a comment is not here, so its first line says who it was.")
            elif kind == "user":
                user = arrival.actor.user
                arrival.note(said, "The package does not say which person wrote a comment, so it is under your name.")
        fields = arrival.fit(said, Said, {"body": body, **said.pick("createdAt")})
        arrival.close(said, "comments.")
        return Comment(agent=agent, user=None if agent else user, **fields) if "body" in fields else None
