import re
import uuid
from typing import Any

from django import forms

from goals.queries import default_goal_id
from paperclip.dashboard.forms.base import EditForm, Prose, Reference, model_field
from paperclip.lib.errors import NotFound
from paperclip.lib.text import BODY_LIMIT
from tasks.forms import assignment_fields
from tasks.models import MAX_BLOCKERS, Task, policy_of
from tasks.queries.links import blockers_of
from tasks.queries.lookup import task_id_of
from tasks.queries.warnings import TaskWarning, is_vague, task_warnings
from tasks.services.creation import create_task
from tasks.services.editing import update_task

BRIEF_PARTS = {"context": "Context", "result": "Expected result", "check": "How to check"}


class TaskForm(EditForm):
    title = model_field(Task, "title")
    billing_code = model_field(Task, "billing_code")
    parent = forms.CharField(required=False, max_length=40, label="Subtask of", help_text="A task's identifier.")
    blockers = forms.CharField(required=False, label="Blocked by", help_text="Identifiers, separated by commas.")
    review = forms.BooleanField(required=False, label="Needs a review before it is done")

    def clean_parent(self) -> str:
        return self.known(self.cleaned_data["parent"].upper())

    def clean_blockers(self) -> str:
        identifiers = list(dict.fromkeys(re.findall(r"[^\s,;]+", self.cleaned_data["blockers"].upper())))
        if len(identifiers) > MAX_BLOCKERS:  # before each is looked up
            raise forms.ValidationError(f"A task can have at most {MAX_BLOCKERS} blockers.")
        return ", ".join(map(self.known, identifiers))

    def known(self, identifier: str) -> str:
        try:
            self.id_of(identifier)
        except NotFound:
            raise forms.ValidationError(f"There is no task “{identifier[:40]}”.") from None
        return identifier

    def id_of(self, identifier: str) -> uuid.UUID | None:
        return task_id_of(self.actor, identifier) if identifier else None

    def service_fields(self) -> dict[str, Any]:
        fields = dict(self.changes)
        if "parent" in fields:
            fields["parent_id"] = self.id_of(fields.pop("parent"))
        if "blockers" in fields:
            fields["blocker_ids"] = [self.id_of(ref) for ref in fields.pop("blockers").split(", ") if ref]
        if "review" in fields:
            fields["execution_policy"] = policy_of([{"type": "review"}]) if fields.pop("review") else None
        return fields


class EditTask(TaskForm):
    description = Prose(rows=14, label="Brief", help_text="Markdown.")
    field_order = ["title", "description", "parent", "blockers"]

    def stored(self, name: str) -> Any:
        if name == "parent":
            return self.row.parent.identifier if self.row.parent else ""
        if name == "blockers":
            return ", ".join(blockers_of(self.row).values_list("identifier", flat=True))
        return bool(self.row.execution_policy) if name == "review" else super().stored(name)

    def perform(self) -> None:
        fields = self.service_fields()
        expected = {name: getattr(self.row, name) for name in fields if name != "blocker_ids"}
        update_task(actor=self.actor, task_id=self.row.id, expected=expected, **fields)


class NewTask(TaskForm):
    assignee = forms.ChoiceField(required=False)
    priority = model_field(Task, "priority")
    goal_id = Reference(label="Goal")
    context = Prose(label="Context", placeholder="Why this matters, and what the agent needs to know.")
    result = Prose(label="Expected result", rows=2, placeholder="What exists when it is done.")
    check = Prose(label="How to check", rows=2, placeholder="A test, a command or a page that proves it.")
    project_id = Reference(label="Project")
    offered_to_ids = forms.MultipleChoiceField(
        required=False,
        label="Or offer it to several agents",
        help_text="The first to check it out gets it.",
        widget=forms.CheckboxSelectMultiple,
    )

    def prepare(self) -> None:
        viewer, asked = self.viewer, self.viewer.request.GET
        self.offer("assignee", viewer.assignee_choices, empty="Nobody yet")
        self.offer("goal_id", viewer.goal_choices, empty="The parent's" if "parent" in asked else "No goal")
        self.offer("project_id", viewer.project_choices, empty="No project")
        self.offer("offered_to_ids", viewer.agent_choices)
        usual_goal = None if "parent" in asked else default_goal_id(viewer.company.id, None)
        self.initial = {"goal_id": asked.get("goal") or usual_goal} | {n: asked.get(n) for n in ("assignee", "parent")}

    @property
    def extras(self) -> list[forms.BoundField]:
        return self.some(["parent", "blockers", "project_id", "billing_code", "review", "offered_to_ids"])

    @property
    def brief(self) -> str:
        parts = ((heading, self.cleaned_data.get(name)) for name, heading in BRIEF_PARTS.items())
        return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in parts if text)

    def clean(self) -> None:
        super().clean()
        if self.changes.get("assignee") and self.changes.get("offered_to_ids"):
            self.add_error(None, "Assign the task or offer it, not both.")
        if len(self.brief) > BODY_LIMIT:
            self.add_error(None, f"The brief has {len(self.brief):,} characters. The most is {BODY_LIMIT:,}.")

    def warnings(self) -> list[TaskWarning]:
        """Return the warnings for the task as it is typed so far, whether or not the form is valid."""
        self.is_valid()
        typed = self.cleaned_data
        draft = Task(company=self.viewer.company, priority=typed.get("priority", ""))
        draft.set(brief_is_vague=is_vague(self.brief), offered_to_ids=typed.get("offered_to_ids", []))
        if typed.get("assignee"):
            draft.set(**assignment_fields(typed["assignee"]))
        return task_warnings(draft, priority_set=True)

    def perform(self) -> None:
        fields = {name: value for name, value in self.service_fields().items() if name not in BRIEF_PARTS}
        fields = assignment_fields(fields.pop("assignee")) | fields
        self.row = create_task(actor=self.actor, company_id=self.viewer.company.id, description=self.brief, **fields)
