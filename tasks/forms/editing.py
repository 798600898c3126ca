"""The forms that create and edit a task."""

import re
import uuid
from typing import Any

from django import forms
from django.contrib import messages

from agents.forms.base import EditForm
from goals.models import Project
from goals.queries import default_goal_id
from paperclip.lib.errors import NotFound
from paperclip.lib.forms import Prose, Reference, References, model_field
from paperclip.lib.text import BODY_LIMIT, as_uuid
from tasks.forms.assignees import NOBODY, assignee_menu, assignment_fields, current_assignee, standing
from tasks.models import MAX_BLOCKERS, Task, policy_of, stages
from tasks.queries.links import blockers_of
from tasks.queries.lookup import task_id_of
from tasks.queries.warnings import TaskWarning, is_vague, task_warnings
from tasks.services.creation import create_task
from tasks.services.editing import update_task

BRIEF_PARTS = {"context": "Context", "result": "Expected result", "check": "How to check"}
BY_MANAGER, SEVERAL, NO_GOAL = "manager", "several", "none"


def policy_for(reviewer: str) -> dict[str, Any] | None:
    if reviewer in ("", BY_MANAGER):
        return policy_of([{}]) if reviewer else None
    named = {"type": "agent", "agentId": reviewer} if as_uuid(reviewer) else {"type": "user", "userId": reviewer}
    return policy_of([{"participants": [named]}])


def reviewer_of(task: Task) -> str:
    named = [one.get("agentId") or one.get("userId") for stage in stages(task) for one in stage["participants"]]
    if len(stages(task)) > 1 or len(named) > 1:
        return SEVERAL
    return str(named[0]) if named else BY_MANAGER * len(stages(task))


class TaskForm(EditForm):
    title = model_field(Task, "title")
    assignee = forms.ChoiceField(required=False)
    priority = model_field(Task, "priority")
    goal_id: forms.Field = Reference(label="Goal")
    project_id = Reference(label="Project")
    reviewer = forms.ChoiceField(required=False, label="Review before it is done")
    parent = forms.CharField(required=False, max_length=40, label="Subtask of", help_text="A task's identifier.")
    blockers = forms.CharField(required=False, label="Blocked by", help_text="Identifiers, separated by commas.")
    billing_code = model_field(Task, "billing_code")
    offered_to_ids = References(
        label="Offered to", help_text="In place of an assignee. The first agent to check it out gets it."
    )

    def prepare(self) -> None:
        viewer, task = self.viewer, self.row
        authors = {str(pk) for pk in (task.assignee_agent_id, *task.worker_ids)} if task else set()
        reviewers = [(ref, f"By {name}") for ref, name in viewer.assignee_choices if ref not in authors]
        unasked = "As the company requires" if viewer.company.require_review else "No review"
        self.offer("reviewer", [(BY_MANAGER, "By the assignee's manager"), *reviewers], empty=unasked)
        self.offer("project_id", viewer.project_choices, empty="No project")
        self.offer("offered_to_ids", [] if task and task.is_closed else viewer.agent_choices)

    def clean_parent(self) -> str:
        return self.known(self.cleaned_data["parent"].upper())

    def clean_blockers(self) -> str:
        identifiers = list(dict.fromkeys(re.findall(r"[^\s,;]+", self.cleaned_data["blockers"].upper())))
        if len(identifiers) > MAX_BLOCKERS:  # This is checked before each one is looked up.
            raise forms.ValidationError(f"A task can have at most {MAX_BLOCKERS} blockers.")
        return ", ".join(map(self.known, identifiers))

    def known(self, identifier: str) -> str:
        if (number := identifier.removeprefix("#")).isdecimal():
            identifier = f"{self.viewer.company.task_prefix}-{number}"
        try:
            self.id_of(identifier)
        except NotFound:
            raise forms.ValidationError(f"There is no task “{identifier[:40]}”.") from None
        return identifier

    def id_of(self, identifier: str) -> uuid.UUID | None:
        return task_id_of(self.actor, identifier) if identifier else None

    def clean(self) -> None:
        super().clean()
        if self.changes.get("assignee", NOBODY) not in ("", NOBODY) and self.changes.get("offered_to_ids"):
            self.add_error(None, "Assign the task or offer it, not both.")

    def service_fields(self) -> dict[str, Any]:
        fields = dict(self.changes)
        assignee, offered = fields.pop("assignee", None), fields.pop("offered_to_ids", None)
        if offered:
            fields["offered_to_ids"] = offered
        elif assignee is not None or offered is not None:
            fields |= assignment_fields(assignee or NOBODY, self.row)
        if "parent" in fields:
            fields["parent_id"] = self.id_of(fields.pop("parent"))
        if "blockers" in fields:
            fields["blocker_ids"] = [self.id_of(ref) for ref in fields.pop("blockers").split(", ") if ref]
        if "reviewer" in fields:
            fields["execution_policy"] = policy_for(fields.pop("reviewer"))
        return fields


class EditTask(TaskForm):
    description = Prose(rows=10, label="Brief", help_text="Context, the expected result, and how to check. Markdown.")
    label_ids = References(label="Labels")
    field_order = ["title", "assignee", "priority", "description"]

    def prepare(self) -> None:
        super().prepare()
        self.offer("assignee", assignee_menu(self.viewer, self.row))
        self.offer("goal_id", self.viewer.goal_choices, empty="The parent's" if self.row.parent_id else "No goal")
        self.offer("label_ids", [(str(pk), label.name) for pk, label in self.viewer.labels.items()])

    def stored(self, name: str) -> Any:
        task = self.row
        match name:
            case "assignee":
                return current_assignee(task)[0]
            case "offered_to_ids":
                return [] if task.is_assigned else task.offered_to_ids
            case "parent":
                return task.parent.identifier if task.parent else ""
            case "blockers":
                return ", ".join(blockers_of(task).values_list("identifier", flat=True))
        return reviewer_of(task) if name == "reviewer" else super().stored(name)

    def behind(self, name: str) -> Any:
        """Reassigning takes a task from its holder, so it is also stale once the task has been started or finished."""
        if name == "offered_to_ids":
            return self.row.status, self.stored("assignee")
        return {"assignee": self.row.status, "reviewer": self.row.execution_policy}.get(name)

    def describe(self, name: str) -> str:
        return standing(self.row) if name in ("assignee", "offered_to_ids") else super().describe(name)

    def label_of(self, value: Any) -> str:
        return "By several, as was set through the API" if value == SEVERAL else super().label_of(value)

    def perform(self) -> None:
        if self.changes.get("offered_to_ids") and self.row.is_assigned:
            messages.warning(self.request, f"The offer takes it from {current_assignee(self.row)[1]}.")
        self.row = update_task(actor=self.actor, task_id=self.row.id, **self.service_fields()).task


class NewTask(TaskForm):
    goal_id = forms.ChoiceField(required=False, label="Goal")
    context = Prose(label="Context", placeholder="Why this matters, and what the agent needs to know.")
    result = Prose(label="Expected result", rows=2, placeholder="What exists when it is done.")
    check = Prose(label="How to check", rows=2, placeholder="A test, a command or a page that proves it.")
    field_order = ["title", *BRIEF_PARTS]

    def prepare(self) -> None:
        super().prepare()
        viewer, asked = self.viewer, self.request.GET
        usual = viewer.goals.get(default_goal_id(viewer.company.id, None))  # type: ignore[arg-type]
        self.offer("assignee", viewer.assignee_choices, empty="Nobody yet")
        self.offer("goal_id", [*viewer.goal_choices, (NO_GOAL, "No goal")], empty="Automatic")
        otherwise = f"“{usual}”" if usual else "none"
        self.fields["goal_id"].help_text = f"Automatic: its parent's or its project's, else {otherwise}."
        self.initial = {"goal_id": asked.get("goal")} | {name: asked.get(name) for name in ("assignee", "parent")}
        with_code = [one for one in viewer.projects.values() if one.has_workspace and not one.archived_at]
        self.initial["project_id"] = asked.get("project") or self.usual_project_id(with_code)
        self.shows_project = bool(with_code or asked.get("project"))
        if with_code:
            self.fields["project_id"].help_text = "The agent works in its repository, if it has one."

    def usual_project_id(self, with_code: list[Project]) -> uuid.UUID | None:
        """The only project with a repository takes the first task, and every task while there is no other project."""
        is_obvious = len(self.viewer.projects) == 1 or not self.viewer.company.task_counter
        return with_code[0].id if len(with_code) == 1 and is_obvious and not self.request.GET.get("parent") else None

    @property
    def extras(self) -> list[forms.BoundField]:
        project = [] if self.shows_project else ["project_id"]
        return self.some(["parent", "blockers", *project, "billing_code", "reviewer", "offered_to_ids"])

    @property
    def brief(self) -> str:
        parts = ((heading, self.cleaned_data.get(name)) for name, heading in BRIEF_PARTS.items())
        return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in parts if text)

    def clean(self) -> None:
        super().clean()
        if self.changes.get("goal_id") == NO_GOAL and self.changes.get("parent"):
            self.add_error("goal_id", "A subtask serves its parent's goal. Choose Automatic.")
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
        goal = fields.pop("goal_id")
        fields |= {"goal_id": as_uuid(goal), "has_no_goal": goal == NO_GOAL, "description": self.brief}
        self.row = create_task(actor=self.actor, company_id=self.viewer.company.id, **fields)
