"""The buttons that change a task."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from agents.forms.action import Action, Unchanged
from agents.forms.viewer import BaseViewer
from agents.models import MemberRole
from paperclip.lib.forms import Choices, Prose
from paperclip.lib.text import as_uuid
from tasks.forms.assignees import NOBODY, assignee_choices, assignment_fields, assignment_state, standing
from tasks.models import NEXT_STATUSES, Delivery, Party, Priority, Status, Task
from tasks.queries.code_summary import delivery_words
from tasks.queries.links import open_work
from tasks.services.checkout import checkout_task
from tasks.services.editing import post_comment, update_task
from tasks.services.escalation import escalate_task
from tasks.services.handover import take_over_and_finish
from tasks.services.moves import allowed_moves

REASON = "A reason (optional). It is posted as your comment, and answers a blocked task."
TAKING_OVER = "You take the task over and finish it. Any code on its branch still needs its check and an approval."


class TaskAction(Action):
    model = Task
    watched = ["status", "assignee", "question"]

    @classmethod
    def state(cls, row: Task) -> dict[str, Any]:
        return {
            # With the counters, work that was sent back and handed in again is not what the person saw.
            "status": (row.status, row.changes_requested_count, row.review_stage),
            "assignee": assignment_state(row),
            "question": row.status == Status.BLOCKED and (row.blocked_at, row.blocked_reason),
            "priority": row.priority,
            "goal": row.goal_id,
            "project": row.project_id,
        }

    @classmethod
    def describe(cls, row: Task) -> str:
        return standing(row)

    def queryset(self) -> QuerySet[Task]:
        """A parent comes before its subtasks, because they follow it."""
        return super().queryset().order_by("ancestor_ids__len", "number")

    def lock(self) -> None:
        super().lock()
        list(self.queryset().filter(pk__in=self.seen).select_for_update(no_key=True).values_list("pk"))

    def counted(self, rows: Sequence[Any]) -> str:
        return str(self.rows[0].identifier) if len(self.rows) == 1 else super().counted(rows)

    def call(self, service: Any, task: Task, **fields: Any) -> Any:
        return service(actor=self.actor, task_id=task.id, comment=self.cleaned_data["comment"], **fields)

    def update(self, task: Task, **fields: Any) -> str | None:
        """Set the fields. A task that has them already still gets the comment, which may be its answer."""
        if is_as_asked(task, fields):
            posted = self.cleaned_data["comment"] and not task.is_closed and self.call(update_task, task)
            return Unchanged(f"{task.identifier} needed no change{', and got your comment' if posted else ''}.")
        if not is_as_asked(self.actor.get(Task, task.id), fields):  # It may have just followed its parent.
            self.call(update_task, task, **fields)
        return None


def is_as_asked(task: Task, fields: dict[str, Any]) -> bool:
    return all(str(getattr(task, name)) == str(value) for name, value in fields.items())


class OpenTaskAction(TaskAction):
    @classmethod
    def applies(cls, viewer: BaseViewer, row: Task) -> bool:
        return not row.is_closed


class Reply(TaskAction):
    name, label, done, prompt = "reply", "Comment", "Commented on {}.", "Markdown. Write @name to wake an agent."
    role, watched, symbol = MemberRole.COMMENTER, ["question"], "reply"
    comment = Prose(required=True)

    def run(self, row: Task) -> str | None:
        post_comment(actor=self.actor, task_id=row.id, body=self.cleaned_data["comment"])
        now = self.actor.get(Task, row.id)
        if row.is_at_server_gate and row.is_escalated and not now.is_escalated:
            return f"Commented on {row.identifier}. Paperclip tries again now."
        if now.open_requests:
            return f"Commented on {row.identifier}. A comment does not settle its open question or approval."
        if not (row.is_escalated and not now.is_escalated and (agent := now.waiting_agent)):
            return None
        if not agent.can_run:
            return f"Answered {row.identifier}, but {agent} is stopped. Nothing happens until it is resumed."
        return f"Answered {row.identifier}. It is back with {agent}."


class CodeAction(TaskAction):
    """It can let code go on towards its target, so it acts only on the commit that the page showed."""

    watched = [*TaskAction.watched, "code"]

    @classmethod
    def state(cls, row: Task) -> dict[str, Any]:
        return super().state(row) | {"code": row.has_branch and row.branch.head}


def move_outcome(task: Task) -> str:
    """Say where a move has led. For a task with a repository, that is seldom the status that was asked for."""
    if task.delivery == Delivery.CHECKS:
        return f"{task.identifier} is handed in. Paperclip checks its branch before it is done."
    if task.delivery == Delivery.LANDING:
        return f"{task.identifier} is approved. It is done once Paperclip has delivered it."
    if task.delivery == Delivery.REVIEW:
        return f"{task.identifier} is approved, and waits for its next review."
    ended = f" {delivery_words(task)}." if task.delivery else ""
    return f"{task.identifier} moved to {task.get_status_display()}.{ended}"


class Move(CodeAction):
    name, label, done = "move", "Change status", "Moved {}."
    prompt = "A reason. Blocking, reopening and sending a review back need one."

    @classmethod
    def choices(cls, viewer: BaseViewer, rows: Sequence[Task]) -> Choices:
        """Starting and finishing need a checkout, so for several tasks only a review can be finished."""
        if len(rows) == 1:
            moves = set(allowed_moves(rows[0], viewer.actor))
        else:
            moves = {to for task in rows for to in NEXT_STATUSES[task.status]}
            moves &= {Status.BACKLOG, Status.TODO, Status.BLOCKED}
            moves |= {Status.DONE for task in rows if task.status == Status.IN_REVIEW and not task.is_at_server_gate}
        return [(to.value, to.label) for to in Status if to in moves - {Status.CANCELLED}]

    def run(self, row: Task) -> str:
        if self.value == Status.IN_PROGRESS:
            checkout_task(actor=self.actor, task_id=row.id)
            self.call(update_task, row)
        elif unchanged := self.update(row, status=self.value):
            return unchanged
        return move_outcome(self.actor.get(Task, row.id))


class Cancel(OpenTaskAction):
    name, label, done, prompt = "cancel", "Cancel work", "Cancelled {}.", "Why is it cancelled?"
    note, is_drastic, symbol = "Open subtasks are cancelled too.", True, "cancelled"
    comment = Prose(required=True, label="Reason")

    def run(self, row: Task) -> str | None:
        return self.update(row, status=Status.CANCELLED)


class Escalate(TaskAction):
    name, label, done, symbol = "escalate", "Escalate", "Escalated {}.", "up"
    prompt = "A note for the next owner (optional)"

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Task) -> bool:
        return row.waiting_on != Party.BOARD and (row.is_escalated or row.status == Status.BLOCKED)

    def run(self, row: Task) -> str:
        return f"{row.identifier} now waits on {self.call(escalate_task, row).waiting_agent or 'the Board'}."


class TakeOver(TaskAction):
    name, label, done, symbol = "take_over", "I fixed it myself", "{} is done.", "check"
    note, prompt = TAKING_OVER, "What did you do? (optional)"

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Task) -> bool:
        return not (row.is_closed or row.is_at_server_gate or row.open_requests or open_work(row))

    def run(self, row: Task) -> str | None:
        if self.call(take_over_and_finish, row).is_closed:
            return None
        return f"{row.identifier} is yours now. If its branch has changes, they are checked and then need approval."


class Reassign(OpenTaskAction):
    name, label, done, prompt = "reassign", "Reassign", "Reassigned {}.", REASON
    note = "A task in progress is taken from its holder, and goes back to To do."

    @classmethod
    def choices(cls, viewer: BaseViewer, rows: Sequence[Task]) -> Choices:
        return assignee_choices(viewer, rows[0]) if len(rows) == 1 else viewer.assignee_choices

    def run(self, row: Task) -> str:
        name = "nobody" if self.value == NOBODY else dict(self.viewer.assignee_choices)[self.value]
        return self.update(row, **assignment_fields(self.value, row)) or f"{row.identifier} is assigned to {name}."


class SetPriority(TaskAction):
    name, label, done, prompt = "set_priority", "Set priority", "Changed the priority of {}.", REASON
    watched = ["priority", "question"]

    @classmethod
    def choices(cls, viewer: BaseViewer, rows: Sequence[Task]) -> Choices:
        return list(Priority.choices)

    def run(self, row: Task) -> str | None:
        return self.update(row, priority=self.value)


class SetGoal(TaskAction):
    name, label, done, prompt = "set_goal", "Set goal", "Changed the goal of {}.", REASON
    watched, note = ["goal", "question"], "Subtasks follow their parent."

    @classmethod
    def choices(cls, viewer: BaseViewer, rows: Sequence[Task]) -> Choices:
        """A subtask can serve only its parent's goal, or one below that."""
        above = rows[0].parent.goal_id if len(rows) == 1 and rows[0].parent else None
        if above is None:
            return [*viewer.goal_choices, (NOBODY, "No goal")]
        return [(str(pk), goal.title) for pk, goal in viewer.goals.items() if above in goal.path]

    def run(self, row: Task) -> str | None:
        return self.update(row, goal_id=as_uuid(self.value))


class SetProject(TaskAction):
    name, label, done, watched = "set_project", "Set project", "Changed the project of {}.", ["project"]

    @classmethod
    def choices(cls, viewer: BaseViewer, rows: Sequence[Task]) -> Choices:
        return [*viewer.project_choices, (NOBODY, "No project")]

    def run(self, row: Task) -> str | None:
        return self.update(row, project_id=as_uuid(self.value))
