from typing import Any

from django import forms

from agents.forms.base import EditForm
from paperclip.lib.forms import Prose, Reference, model_field
from paperclip.routines.forms import VariableLines, as_lines, from_lines
from paperclip.routines.models import Routine
from paperclip.routines.services import create_routine, update_routine
from tasks.queries.lookup import task_id_of


class RoutineForm(EditForm):
    title = model_field(Routine, "title", help_text="The title of each task. {{date}} becomes the day that it fires.")
    description = Prose(rows=5, label="Brief", help_text="Markdown.")
    assignee_agent_id = Reference(label="Assignee")
    priority = model_field(Routine, "priority")
    goal_id = Reference(label="Goal")
    project_id = Reference(label="Project")
    concurrency_policy = model_field(Routine, "concurrency_policy", label="If its last task is still open")
    catch_up_policy = model_field(Routine, "catch_up_policy", label="After an outage")
    parent = forms.CharField(required=False, max_length=40, label="Subtask of", help_text="A task's identifier.")
    variables = VariableLines()

    def prepare(self) -> None:
        self.offer("assignee_agent_id", self.viewer.agent_choices, empty="Nobody yet")
        self.offer("goal_id", self.viewer.goal_choices, empty="No goal")
        self.offer("project_id", self.viewer.project_choices, empty="No project")

    def stored(self, name: str) -> Any:
        if name == "parent":
            return self.row.parent_task.identifier if self.row.parent_task else ""
        return as_lines(self.row.variables) if name == "variables" else super().stored(name)

    def perform(self) -> None:
        fields = dict(self.changes)
        if "parent" in fields:
            identifier = fields.pop("parent").upper()
            fields["parent_task_id"] = task_id_of(self.actor, identifier) if identifier else None
        if "variables" in fields:
            fields["variables"] = from_lines(fields["variables"], self.row.variables if self.row else [])
        if self.row is None:
            fields["status"] = "active" if fields["assignee_agent_id"] else "paused"
        self.save(create_routine, update_routine, fields)
