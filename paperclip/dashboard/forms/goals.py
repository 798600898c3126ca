from goals.models import Goal, GoalLevel, GoalStatus
from goals.services import create_goal
from paperclip.dashboard.forms.base import EditForm, Prose, Reference, model_field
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
        owner = self.row and self.row.owner_agent
        owners = dict(viewer.agent_choices) | ({str(owner.id): owner.name} if owner else {})
        self.offer("owner_agent_id", list(owners.items()), empty="The Board")
        self.initial = {"parent_id": parent, "level": GoalLevel.TEAM if parent else GoalLevel.COMPANY}

    def perform(self) -> None:
        if self.row:
            self.row = update_and_move_goal(actor=self.actor, goal_id=self.row.id, **self.changes)
        else:
            self.row = create_goal(actor=self.actor, company_id=self.viewer.company.id, **self.changes)
