import uuid
from typing import Any

from django import forms
from django.contrib import messages
from django.template.defaultfilters import pluralize

from paperclip.dashboard.actions.base import Action
from paperclip.dashboard.filters import NONE, TaskFilter
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.errors import Conflict, Invalid, Refusal
from tasks.forms import assignment_fields
from tasks.models import Priority, Status, Task
from tasks.queries.lookup import lock_task, require_unchanged
from tasks.services.checkout import checkout_task
from tasks.services.editing import post_comment, update_task, update_task_if_changed
from tasks.services.escalation import escalate_task
from tasks.services.handover import take_over_and_finish

MAX_AT_ONCE, REFUSALS_SHOWN = 500, 3


class TaskAction(Action):
    """An action on a task. It is refused if the status or assignee has changed since the page showed them."""

    status = forms.ChoiceField(choices=Status.choices)
    assignee_agent_id = forms.UUIDField(required=False)
    assignee_user_id = forms.IntegerField(required=False)

    guarded: tuple[str, ...] = ("status", "assignee_agent_id", "assignee_user_id")

    def perform(self) -> None:
        self.add_message(self.checked_change())

    @in_transaction
    def checked_change(self) -> str:
        task = lock_task(self.actor, self.cleaned_data["target"])
        require_unchanged(task, {name: self.cleaned_data[name] for name in self.guarded})
        return self.change(task, {"actor": self.actor, "task_id": task.id, "comment": self.cleaned_data["comment"]})

    def change(self, task: Task, request: dict[str, Any]) -> str:
        """Call the service with `request`, and say what was done."""
        raise NotImplementedError


class Reply(TaskAction):
    guarded = ()

    def change(self, task: Task, request: dict[str, Any]) -> str:
        was_escalated = task.is_escalated
        post_comment(actor=self.actor, task_id=task.id, body=request["comment"])
        now = self.actor.get(Task, task.id)
        if was_escalated and not now.is_escalated and now.waiting_agent:
            return f"Answered {task.identifier}. It is back with {now.waiting_agent}."
        return f"Commented on {task.identifier}."


class Move(TaskAction):
    to = forms.ChoiceField(choices=Status.choices)

    def change(self, task: Task, request: dict[str, Any]) -> str:
        if self.cleaned_data["to"] == Status.IN_PROGRESS:
            task = checkout_task(actor=self.actor, task_id=task.id)
        else:
            task = update_task(**request, status=self.cleaned_data["to"]).task
        return f"{task.identifier} moved to {task.get_status_display()}."


class Escalate(TaskAction):
    def change(self, task: Task, request: dict[str, Any]) -> str:
        return f"{task.identifier} now waits on {escalate_task(**request).waiting_agent or 'the Board'}."


class TakeOver(TaskAction):
    def change(self, task: Task, request: dict[str, Any]) -> str:
        take_over_and_finish(**request)
        return f"{task.identifier} is done."


class Reassign(TaskAction):
    value = forms.ChoiceField(label="Assignee")

    def full_clean(self) -> None:
        self.offer("value", [*self.viewer.assignee_choices, (NONE, "Nobody")])
        super().full_clean()

    def change(self, task: Task, request: dict[str, Any]) -> str:
        ref = self.cleaned_data["value"]
        if ref == NONE:
            update_task(**request, **assignment_fields("", task))
            return f"{task.identifier} is unassigned."
        update_task(**request, **assignment_fields(ref))
        return f"{task.identifier} is assigned to {dict(self.viewer.assignee_choices)[ref]}."


class SetPriority(TaskAction):
    value: forms.Field = forms.ChoiceField(choices=Priority.choices, label="Priority")
    guarded, column = (), "priority"

    def change(self, task: Task, request: dict[str, Any]) -> str:
        update_task(**request, **{self.column: self.cleaned_data["value"]})
        return f"Changed the {self.column.removesuffix('_id')} of {task.identifier}."


class SetGoal(SetPriority):
    value, column = forms.UUIDField(required=False), "goal_id"


class SetProject(SetGoal):
    column = "project_id"


class Ids(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[uuid.UUID]:
        return [forms.UUIDField().clean(item) for item in value or []]


class Bulk(Action):
    """Changes several tasks. Each changes separately, so one refusal does not stop the others."""

    target = Ids(required=False)
    matching = forms.IntegerField(required=False, help_text="Every task of the filter, if there are still so many.")
    assignee = forms.ChoiceField(required=False)
    priority = forms.ChoiceField(choices=Priority.choices, required=False)
    cancel = forms.BooleanField(required=False)

    def full_clean(self) -> None:
        self.offer("assignee", self.viewer.assignee_choices)
        super().full_clean()

    def chosen_ids(self) -> list[uuid.UUID]:
        tasks, matching = self.viewer.company.tasks.all(), self.cleaned_data["matching"]
        chosen = TaskFilter(self.viewer, tasks).rows if matching else tasks.filter(id__in=self.cleaned_data["target"])
        ids = list(chosen.order_by("number").values_list("id", flat=True)[: MAX_AT_ONCE + 1])
        if len(ids) > MAX_AT_ONCE:
            raise Invalid("too_many", f"At most {MAX_AT_ONCE} tasks can change at once. Narrow the filter.")
        if matching and len(ids) != matching:
            raise Conflict("stale", f"The filter now matches {len(ids)} tasks, not {matching}. Look again.")
        if not ids:
            raise Invalid("nothing_selected", "Select some tasks first.")
        return ids

    def wanted(self) -> tuple[str, dict[str, Any]]:
        asked = self.cleaned_data
        if asked["assignee"]:
            return "Reassigned", assignment_fields(asked["assignee"])
        if asked["priority"]:
            return "Changed the priority of", {"priority": asked["priority"]}
        if not (asked["cancel"] and asked["comment"]):
            raise Invalid("comment_required", "Say why these tasks are cancelled.")
        return "Cancelled", {"status": Status.CANCELLED, "comment": asked["comment"]}

    def perform(self) -> None:
        (verb, fields), ids, refusals = self.wanted(), self.chosen_ids(), []
        for task_id in ids:
            try:
                update_task_if_changed(actor=self.actor, task_id=task_id, **fields)
            except Refusal as refusal:
                refusals.append(refusal.message)
        changed, reasons = len(ids) - len(refusals), " ".join(refusals[:REFUSALS_SHOWN])
        if not changed:
            raise Invalid("all_refused", f"Nothing was changed. {reasons}")
        self.add_message(f"{verb} {changed} task{pluralize(changed)}.")
        if refusals:
            self.add_message(f"{len(refusals)} did not change. {reasons}", messages.WARNING)
