"""Adding many tasks at once, in any status.

Each goes through the functions that `create_task` uses, so the rules are the same. Only the writing differs:
rows are inserted in bulk, and nobody is told about each one.
"""

import functools
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections

from agents.actor import Actor
from agents.models import Activity, Agent, Company
from agents.queries import employed_agent
from agents.services.activity import history_entry
from goals.queries import default_goal_id
from paperclip.lib.db.fields import new_id
from paperclip.lib.db.locking import lock_company_shared
from paperclip.lib.db.writing import columns, insert_statement, values_of
from paperclip.lib.errors import Refusal
from paperclip.lib.ordering import dependency_order
from paperclip.lib.progress import Progress
from tasks.models import CLOSED, Assignment, Comment, Status, Task, TaskWords, including
from tasks.queries.links import open_work
from tasks.queries.lookup import lock_another
from tasks.queries.search import brief_entry, words_of
from tasks.rules.assignment import assign
from tasks.rules.dependencies import lock_linked, raise_request_depth, require_open, set_blockers, update_waiters
from tasks.rules.details import PLAIN_FIELDS, follow_parents_goal, set_details
from tasks.rules.review import ask_for_review, set_policy
from tasks.rules.waiting import escalate_block, wait_in_backlog, wait_on_assignee, wait_on_nobody, wait_on_tasks
from tasks.services.creation import inherit_defaults

ROWS_PER_INSERT = 250
NO_REASON = "It was already blocked when it was imported."


@dataclass
class TaskDraft:
    subject: str  # The name of the task in the import's report.
    id: uuid.UUID = field(default_factory=new_id)
    number: int = 0
    identifier: str = ""
    status: str = ""
    details: dict[str, Any] = field(default_factory=dict)  # for `set_details`
    assignment: Assignment = field(default_factory=Assignment)
    parent_id: uuid.UUID | None = None
    blocker_ids: list[uuid.UUID] = field(default_factory=list)
    blocked_reason: str = ""
    policy: dict[str, Any] | None = None
    inherits: bool = True
    stored_columns: dict[str, Any] = field(default_factory=dict)  # columns that no rule decides, such as times
    comments: list[Comment] = field(default_factory=list)


def copy_in(tasks: list[Task]) -> None:
    """Insert with COPY. With rows this wide, `bulk_create` spends most of an import building and parsing SQL."""
    database = connections[DEFAULT_DB_ALIAS]
    _, fields, _ = insert_statement(Task)
    with (
        database.cursor() as cursor,
        database.wrap_database_errors,
        cursor.copy(f"COPY tasks_task ({columns(fields)}) FROM STDIN") as copy,
    ):
        for task in tasks:
            copy.write_row(values_of(task, fields, adding=True))
            task._state.adding = False


class TaskBatchCreator:
    """Use this inside a service.

    A value that a rule refuses goes to `report_error`, and the task is added without it.
    """

    def __init__(
        self,
        actor: Actor,
        company: Company,
        drafts: list[TaskDraft],
        note: Callable[[str, str], None],
        report_error: Callable[[str, str], None],
        progress: Progress,
    ) -> None:
        self.actor, self.company, self.note = actor, company, note
        self.report_error, self.progress = report_error, progress
        self.drafts = {draft.id: draft for draft in drafts}
        self.linked = {draft.parent_id for draft in drafts}.union(
            *([draft.id, *draft.blocker_ids] for draft in drafts if draft.blocker_ids)
        )
        self.tasks: dict[uuid.UUID, Task] = {}
        self.unsaved: dict[uuid.UUID, Task] = {}
        self.employed: set[Agent] = set()
        self.resolved_references: dict[str, dict[str, Any]] = {}
        self.default_goal = functools.cache(default_goal_id)

    def add(self, stage: str, *, only_checking: bool = False) -> list[Task]:
        """When `only_checking`, the caller rolls back, so a task is written only if a rule must read it."""
        with connection.cursor() as cursor:
            # A plan cached while the table was small would scan all of it for each row.
            cursor.execute("SET LOCAL plan_cache_mode = force_custom_plan")
        lock_company_shared(self.company.id)
        for done, draft in enumerate(self.parents_first()):
            if len(self.unsaved) >= ROWS_PER_INSERT:
                self.insert()
            task = self.tasks[draft.id] = self.build_task(draft)
            if not only_checking or draft.id in self.linked:
                self.unsaved[task.id] = task
            self.progress(stage, done + 1, len(self.drafts))
        self.insert()
        if len(self.drafts) >= ROWS_PER_INSERT and not only_checking:
            # Until autovacuum runs, PostgreSQL would plan every query as if these rows were not there.
            with connection.cursor() as cursor:
                cursor.execute(f"ANALYZE (SKIP_LOCKED) {Task._meta.db_table}")
        self.link()
        if not only_checking:
            self.tell_existing_parents()
        return [self.tasks[task_id] for task_id in self.drafts]

    def parents_first(self) -> list[TaskDraft]:
        order = dependency_order({draft.id: [draft.parent_id] for draft in self.drafts.values()})
        return [self.drafts[task_id] for task_id in order]

    @contextmanager
    def reporting_refusal(self, draft: TaskDraft, part: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.report_error(draft.subject, f"Its {part} cannot be set. {refusal.message}")

    def build_task(self, draft: TaskDraft) -> Task:
        task = Task(id=draft.id, company=self.company, number=draft.number, identifier=draft.identifier)
        task.set(created_by_user_id=self.actor.user_id, comment_count=len(draft.comments))
        self.set_task_details(task, draft.details)
        if draft.policy:
            with self.reporting_refusal(draft, "review policy"):
                set_policy(task, self.actor, draft.policy)
        with self.reporting_refusal(draft, "assignee"):
            self.set_assignment(task, draft)
        task.set(**draft.stored_columns)
        task.status = self.status_of(task, draft)
        self.set_waiting_state(task, draft)
        if draft.parent_id in self.drafts and draft.parent_id not in self.tasks:
            self.report_error(draft.subject, "Its parent is itself or one of its own subtasks.")
        elif draft.parent_id:
            with self.reporting_refusal(draft, "parent"):
                self.attach_to_parent(task, draft, draft.parent_id)
        if draft.inherits:
            inherit_defaults(task, self.default_goal)
        task.has_links = task.has_links or draft.id in self.linked
        return task

    def set_assignment(self, task: Task, draft: TaskDraft) -> None:
        """Assign the task. A closed task may belong to an agent that has since been terminated."""
        if draft.status not in CLOSED:
            for agent in set(draft.assignment.agents) - self.employed:
                self.employed.add(employed_agent(self.company.id, agent.id))
        assign(task, self.actor, draft.assignment)

    def status_of(self, task: Task, draft: TaskDraft) -> str:
        status = draft.status or (Status.TODO if task.is_assigned_or_offered else Status.BACKLOG)
        if status in (Status.TODO, Status.IN_PROGRESS, Status.IN_REVIEW) and not task.is_assigned_or_offered:
            self.note(draft.subject, "Nobody is assigned to it, so it is in the backlog.")
            return Status.BACKLOG.value
        if status == Status.IN_PROGRESS or (status == Status.IN_REVIEW and not task.is_assigned):
            self.note(draft.subject, "It was in progress. Only a checkout starts work, so it is to do.")
            return Status.TODO.value
        return str(status)

    def set_waiting_state(self, task: Task, draft: TaskDraft) -> None:
        """Set who the task waits on, and the times that go with its status."""
        ended = task.completed_at or task.cancelled_at or task.updated_at
        task.completed_at = ended if task.status == Status.DONE else None
        task.cancelled_at = ended if task.status == Status.CANCELLED else None
        if task.is_closed:
            wait_on_nobody(task)
        elif task.status == Status.BACKLOG:
            wait_in_backlog(task)
        elif task.status == Status.TODO:
            wait_on_assignee(task)
        elif task.status == Status.IN_REVIEW:
            if task.assignee_agent_id:
                task.worker_ids = including(task.worker_ids, task.assignee_agent_id)
            ask_for_review(task)
        else:
            task.blocked_at = task.blocked_at or task.updated_at
            if not draft.blocked_reason and (work := open_work(task)):
                wait_on_tasks(task, work)
            else:
                escalate_block(task, draft.blocked_reason or NO_REASON, None)

    def set_task_details(self, task: Task, details: dict[str, Any]) -> None:
        """Rows share a few goals, projects and labels, so each combination is looked up once."""
        set_details(task, self.actor, {name: value for name, value in details.items() if name in PLAIN_FIELDS})
        references = {name: value for name, value in details.items() if name not in PLAIN_FIELDS}
        if (key := str(references)) not in self.resolved_references:
            set_details(task, self.actor, references)
            self.resolved_references[key] = {"goal": task.goal, "project": task.project, "label_ids": task.label_ids}
        task.set(**self.resolved_references[key])

    def attach_to_parent(self, task: Task, draft: TaskDraft, parent_id: uuid.UUID) -> None:
        """Nobody else can see a task of this batch yet, so only an older parent needs locking."""
        parent, own_goal_id = self.tasks.get(parent_id) or lock_linked(task, self.actor, parent_id), task.goal_id
        if not task.is_closed:
            require_open(parent)
        task.place_under(parent)
        task.has_links = True
        raise_request_depth(task, self.actor, parent.request_depth + 1)
        follow_parents_goal(task, parent, chosen=False)
        if own_goal_id not in (None, task.goal_id):
            self.note(draft.subject, "A subtask serves its parent's goal, so it has that one.")

    def insert(self) -> None:
        tasks, self.unsaved = list(self.unsaved.values()), {}
        copy_in(tasks)
        TaskWords.objects.bulk_create(map(brief_entry, tasks))
        Activity.objects.bulk_create(
            history_entry(self.actor, "issue.created", task, note="Imported.", to_status=task.status) for task in tasks
        )
        comments = []
        for task in tasks:
            for number, comment in enumerate(self.drafts[task.id].comments, 1):
                comment.company_id, comment.task_id, comment.number = task.company_id, task.id, number
                comment.words = words_of(comment.body)
                comments.append(comment)
        Comment.objects.bulk_create(comments, batch_size=ROWS_PER_INSERT)

    def link(self) -> None:
        """Add the blockers.

        Waiting tasks go before their blockers, so the search for a cycle ends at once in any chain.
        """
        waiters = {
            draft.id: draft.blocker_ids
            for draft in self.drafts.values()
            if draft.blocker_ids or (draft.status == Status.BLOCKED and draft.id in self.linked)
        }
        for done, task_id in enumerate(reversed(dependency_order(waiters)), 1):
            task, draft = lock_another(self.company.id, task_id), self.drafts[task_id]
            kept: list[uuid.UUID] = []
            for blocker_id in draft.blocker_ids:
                with self.reporting_refusal(draft, "blocker"):
                    set_blockers(task, self.actor, [*kept, blocker_id])
                    kept.append(blocker_id)
            if task.status in (Status.TODO, Status.BLOCKED):
                self.set_waiting_state(task, draft)
                task.save(update_fields=list(task.changes()))  # `save_changes` would replace the imported `updated_at`.
            self.tasks[task_id] = task
            self.progress("Linking tasks", done, len(waiters))

    def tell_existing_parents(self) -> None:
        """Update the parents that existed before.

        One open subtask of each is enough, as the parent then checks them all.
        """
        joined = {task.parent_id: task for task in self.tasks.values() if task.parent_id and not task.is_closed}
        for parent_id in joined.keys() - self.tasks.keys():
            update_waiters(joined[parent_id], self.actor)
