from agents.forms.base import EditForm
from goals.models import Goal, GoalLevel, GoalStatus
from goals.services import create_goal
from paperclip.lib.forms import Prose, Reference, model_field
from tasks.services.goal_moves import update_and_move_goal


class GoalForm(EditForm):
    title = model_field(Goal, "title", help_text="An outcome, such as “Reach 100 paying customers by June”.")
    description = Prose(rows=5, help_text="Agents read this with every task that serves the goal. Markdown.")
    parent_id = Reference(label="Part of")
    owner_agent_id = Reference(label="Owner")
    level = model_field(Goal, "level")
    status = model_field(Goal, "status", initial=GoalStatus.ACTIVE)

    def prepare(self) -> None:
        viewer, parent = self.viewer, self.viewer.request.GET.get("parent")
        below = {str(pk) for pk, goal in viewer.goals.items() if self.row and self.row.includes(goal)}
        self.offer(
            "parent_id", [choice for choice in viewer.goal_choices if choice[0] not in below], empty="No other goal"
        )
        self.offer("owner_agent_id", viewer.agent_choices, empty="The Board")
        self.initial = {"parent_id": parent, "level": GoalLevel.TEAM if parent else GoalLevel.COMPANY}

    def perform(self) -> None:
        self.save(create_goal, update_and_move_goal, self.changes)
