import uuid
from collections.abc import Collection
from typing import Any

from django import forms
from django.contrib.admin.widgets import AdminTextareaWidget
from django.db.models import QuerySet

from agents.actor import person_name
from agents.admin.filters import as_options
from agents.admin.forms import ServiceForm
from agents.models import UNEMPLOYED, Agent
from agents.queries import board_of
from paperclip.lib.admin.filters import Options
from tasks.forms import assignment_fields
from tasks.models import ASSIGNMENT_FIELDS, Task
from tasks.services.creation import create_task
from tasks.services.editing import update_task

# Reassigning takes a task from its holder, so the form is also stale once the task has been started or finished.
ASSIGNEE_COLUMNS = (*ASSIGNMENT_FIELDS, "status")
OFFER = "offer"
NOBODY = ("", "Nobody")


def assignee_options(company_ids: Collection[uuid.UUID]) -> Options:
    """Return who can be given work. A person is included only if they are on the Board of all these companies."""
    employed = Agent.objects.exclude(status__in=UNEMPLOYED)
    agents = employed.filter(company_id__in=company_ids).select_related("company").order_by("name")
    named = as_options(agents.only("name", "status", "company__task_prefix"), name_agent)
    people: QuerySet[Any] | None = None
    for company_id in company_ids:
        people = board_of(company_id) if people is None else people & board_of(company_id)
    return [
        *[(str(pk), name) for pk, name in named],
        *[(str(user.id), f"{person_name(user)} (Board)") for user in people or ()],
    ]


def name_agent(agent: Agent) -> str:
    return agent.name if agent.can_run else f"{agent} ({agent.get_status_display().lower()})"


def current_assignee(task: Task) -> tuple[str, str]:
    if task.assignee_agent:
        return str(task.assignee_agent_id), name_agent(task.assignee_agent)
    if task.assignee_user:
        return str(task.assignee_user_id), f"{person_name(task.assignee_user)} (Board)"
    return (OFFER, f"Offered to {len(task.offered_to_ids)}") if task.offered_to_ids else NOBODY


def assignee_and_status(task: Task) -> str:
    return f"{current_assignee(task)[1]}, {task.get_status_display().lower()}"


class TaskForm(ServiceForm):
    create_service = create_task
    update_service = update_task
    COLUMNS = {"assignee": ASSIGNEE_COLUMNS}

    # This is not a ChoiceField, because the current assignee may have left the list since the page was opened.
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
        return assignee_and_status(self.instance) if name == "assignee" else super().describe_stored(name)

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        fields = super().arguments(values)
        assignment = assignment_fields(fields.pop("assignee"), self.instance) if "assignee" in fields else {}
        return fields | assignment

    def update(self, fields: dict[str, Any], expected: dict[str, Any]) -> Task:
        return update_task(actor=self.actor, task_id=self.instance.id, expected=expected, **fields).task
