"""The admin's row actions for tasks. One reason applies to all the chosen tasks."""

import uuid
from collections.abc import Sequence
from typing import Any

from django import forms

from agents.actor import Actor
from agents.admin.actions import Confirmation, RowAction
from agents.admin.filters import as_options
from goals.models import Goal, GoalStatus
from paperclip.lib.admin.filters import Options
from paperclip.lib.text import BODY_LIMIT
from tasks.admin.forms import ASSIGNEE_COLUMNS, assignee_options
from tasks.forms import assignment_fields
from tasks.models import NEXT_STATUSES, Priority, Status, Task
from tasks.services.editing import update_task_if_changed
from tasks.services.handover import take_over_and_finish


def reason_field(label: str, help_text: str, *, required: bool) -> forms.CharField:
    widget = forms.Textarea({"rows": 3, "autofocus": True})
    return forms.CharField(label=label, help_text=help_text, required=required, max_length=BODY_LIMIT, widget=widget)


class ReasonForm(Confirmation):
    reason = reason_field("Reason", "Posted as your comment on each task.", required=True)


class CommentForm(Confirmation):
    reason = reason_field("Comment", "Markdown. Write @name to wake an agent.", required=True)


class ChoiceForm(Confirmation):
    reason = reason_field(
        "Reason", "Posted as your comment on each task. On a blocked task it counts as an answer.", required=False
    )
    choice = forms.ChoiceField()
    question = ""

    def options(self, tasks: Sequence[Task]) -> Options:
        raise NotImplementedError

    def prepare(self, rows: Sequence[Task]) -> None:
        self.fields["choice"] = forms.ChoiceField(label=self.question, choices=self.options(rows))


class AssigneeForm(ChoiceForm):
    question = "Reassign to"

    def options(self, tasks: Sequence[Task]) -> Options:
        return assignee_options({task.company_id for task in tasks})


class PriorityForm(ChoiceForm):
    question = "Set the priority to"

    def options(self, tasks: Sequence[Task]) -> Options:
        return Priority.choices


class GoalForm(ChoiceForm):
    question = "Set the goal to"

    def options(self, tasks: Sequence[Task]) -> Options:
        goals = Goal.objects.filter(company_id__in={task.company_id for task in tasks}).select_related("company")
        return as_options(goals.exclude(status=GoalStatus.CANCELLED).order_by("title"))


class StatusForm(ChoiceForm):
    question = "Move to"

    def options(self, tasks: Sequence[Task]) -> Options:
        """Leave out starting and finishing, which need a checkout. The Board can approve a task that is in review."""
        reachable = {to for task in tasks for to in NEXT_STATUSES[task.status]}
        moves = [(to.value, to.label) for to in (Status.BACKLOG, Status.TODO, Status.BLOCKED) if to in reachable]
        return moves + [(Status.DONE, "Done (approve)")] * any(task.status == Status.IN_REVIEW for task in tasks)


def change(actor: Actor, task: Task, reason: str, **fields: Any) -> None:
    update_task_if_changed(actor=actor, task_id=task.id, comment=reason, **fields)


def is_open(task: Task) -> bool:
    return not task.is_closed


ROW_ACTIONS = [
    RowAction(
        "reassign",
        "Reassign",
        "reassigned",
        lambda actor, task, reason, choice: change(actor, task, reason, **assignment_fields(choice)),
        applies=is_open,
        form=AssigneeForm,
        explanation="A task in progress is taken from its holder and goes back to To do.",
        watched=ASSIGNEE_COLUMNS,
        on_page=False,
    ),
    RowAction(
        "prioritise",
        "Set priority",
        "priority set",
        lambda actor, task, reason, choice: change(actor, task, reason, priority=choice),
        form=PriorityForm,
        watched=("priority",),
        on_page=False,
    ),
    RowAction(
        "set_goal",
        "Set goal",
        "goal set",
        lambda actor, task, reason, choice: change(actor, task, reason, goal_id=uuid.UUID(choice)),
        form=GoalForm,
        explanation="Subtasks follow their parent.",
        watched=("goal_id",),
        on_page=False,
    ),
    RowAction("comment", "Comment", "comment posted", change, form=CommentForm, watched=("status",), in_list=False),
    RowAction(
        "move",
        "Change status",
        "status changed",
        lambda actor, task, reason, choice: change(actor, task, reason, status=choice),
        form=StatusForm,
        explanation="Blocking, reopening and sending a review back need a reason.",
        watched=("status",),
    ),
    RowAction(
        "finish",
        "I fixed it myself",
        "done",
        lambda actor, task, reason: take_over_and_finish(actor=actor, task_id=task.id, comment=reason),
        applies=is_open,
        form=CommentForm,
        explanation="This assigns the task to you, checks it out and finishes it. Say what you did.",
        watched=ASSIGNEE_COLUMNS,
        in_list=False,
    ),
    RowAction(
        "cancel",
        "Cancel work",
        "cancelled",
        lambda actor, task, reason: change(actor, task, reason, status=Status.CANCELLED),
        applies=is_open,
        form=ReasonForm,
        explanation="Open subtasks are cancelled too, with the same reason.",
        watched=("status",),
        is_drastic=True,
    ),
]
