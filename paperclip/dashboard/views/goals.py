import uuid

from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from agents.models import MemberRole
from goals.queries import serving_goal, with_sub_goals
from paperclip.costs.queries import total
from paperclip.dashboard import charts
from paperclip.dashboard.forms.goals import GoalForm
from paperclip.dashboard.pages import company_page, saved
from paperclip.dashboard.rows import stuck_rows
from paperclip.dashboard.viewer import Viewer
from tasks.models import Status
from tasks.models.task import LIST_ORDER
from tasks.queries.goal_progress import progress_of

MAX_UNDER_WAY = 10


@company_page()
def goal_list(viewer: Viewer) -> HttpResponse:
    return viewer.render("goals/list", goals=progress_of(viewer.company.goals.defer("description")))


@company_page()
def goal_page(viewer: Viewer, goal_id: uuid.UUID) -> HttpResponse:
    goal = get_object_or_404(viewer.company.goals, id=goal_id)
    progress, *below = progress_of(viewer.company.goals.defer("description") & with_sub_goals(goal.id))
    tasks = serving_goal(viewer.company.tasks.all(), goal.id)
    under_way = tasks.filter(status__in=[Status.IN_PROGRESS, Status.IN_REVIEW]).order_by(*LIST_ORDER)
    return viewer.render(
        "goals/goal",
        goal=goal,
        scope_query=f"&goal={goal.id}",
        parents=[viewer.goals[pk] for pk in goal.ancestor_ids],
        owner=viewer.agents.get(goal.owner_agent_id) if goal.owner_agent_id else None,
        progress=progress,
        segments=charts.segments(progress),
        goals=below,
        burn_up=charts.burn_up(tasks, progress),
        spent=total(serving_goal(viewer.company.costs.all(), goal.id)),
        stuck=stuck_rows(viewer, tasks),
        under_way=viewer.rows(under_way, MAX_UNDER_WAY),
    )


@company_page(MemberRole.MEMBER, is_live=False)
def edit_goal(viewer: Viewer, goal_id: uuid.UUID | None = None) -> HttpResponse:
    goal = get_object_or_404(viewer.company.goals, id=goal_id) if goal_id else None
    form = GoalForm(viewer, goal)
    if form.submit():
        next_step = viewer.url("connect-project", setup=1)
        return saved(viewer, "Saved the goal.", form.row.get_absolute_url(), next_step=next_step)
    return viewer.render("goals/edit", form=form, goal=goal)
