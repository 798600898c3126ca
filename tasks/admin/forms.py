from typing import Any

from django import forms
from django.contrib.admin.widgets import AdminTextareaWidget

from agents.admin_base.forms import ServiceForm
from tasks.admin.assignees import NOBODY, assignee_options, current_assignee
from tasks.assignment import ASSIGNMENT_FIELDS, assignment_fields
from tasks.creation import create_task
from tasks.editing import update_task
from tasks.models import Task

# Reassigning takes a task from whoever works on it, so it is stale once the task has been started or finished.
ASSIGNEE_COLUMNS = (*ASSIGNMENT_FIELDS, "status")


def standing(task: Task) -> str:
    return f"{current_assignee(task)[1]}, {task.get_status_display().lower()}"


class TaskForm(ServiceForm):
    create_service = create_task
    update_service = update_task
    COLUMNS = {"assignee": ASSIGNEE_COLUMNS}

    # Not a ChoiceField: an untouched choice may have left the list since the page was opened.
    assignee = forms.CharField(required=False, max_length=50, widget=forms.Select)

    class Meta:
        model = Task
        fields = ["priority"]
        widgets = {"description": AdminTextareaWidget({"rows": 10})}
        labels = {"description": "Brief", "parent": "Subtask of"}
        help_texts = {"description": "Context, the expected result, and how to check it. Markdown."}

    def prepare(self) -> None:
        current = current_assignee(self.instance)
        options = assignee_options([company.id for company in self.companies()])
        self.fields["assignee"].widget.choices = list(dict([NOBODY, *options, current]).items())
        self.initial["assignee"] = current[0]

    def describe_stored(self, name: str) -> str:
        return standing(self.instance) if name == "assignee" else super().describe_stored(name)

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        fields = super().arguments(values)
        assignment = assignment_fields(fields.pop("assignee"), self.instance) if "assignee" in fields else {}
        return fields | assignment

    def update(self, fields: dict[str, Any], expected: dict[str, Any]) -> Task:
        return update_task(actor=self.actor, task_id=self.instance.id, expected=expected, **fields).task
