"""The overview: what needs the Board, what is stuck, and what has changed since the last visit."""

import uuid
from collections import Counter
from datetime import timedelta
from typing import Any

from django.db.models import Case, Count, OuterRef, Q, QuerySet, Subquery, When
from django.http import HttpResponse
from django.utils import timezone

from agents.changes import with_names
from agents.models import Activity, AgentStatus
from goals.models import GoalStatus
from goals.queries import with_sub_goals
from paperclip.costs.queries import avoided_launches, total
from paperclip.dashboard import charts, history, live
from paperclip.dashboard.costs import spend
from paperclip.dashboard.filters import NONE, GoalFilter
from paperclip.dashboard.models import Visit
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.pipeline import pipeline_of
from paperclip.dashboard.requests import waiting_requests
from paperclip.dashboard.rows import TaskPreview, agent_workloads, stuck_rows, task_preview
from paperclip.dashboard.viewer import WAITS_ON_A_REQUEST, Viewer
from paperclip.lib.errors import NotFound
from tasks.models import Comment, Status, Task, WaitReason
from tasks.queries.goal_progress import Progress, progress_of
from tasks.queries.warnings import company_warnings

MAX_CHANGES = 8
FIRST_LOOK_BACK = timedelta(days=1)
NEWS = {
    "Done": Status.DONE,
    "Blocked": Status.BLOCKED,
    "Sent for review": Status.IN_REVIEW,
    "Cancelled": Status.CANCELLED,
}


@company_page(timers=True)
def overview(viewer: Viewer) -> HttpResponse:
    filters = GoalFilter(viewer, viewer.company.tasks.all())
    if filters.errors:
        raise NotFound("goal")
    tasks, goal = filters.rows, viewer.request.GET.get("goal", "")
    progress, days = goal_progress(viewer, goal), charts.done_per_day(tasks)
    counts = progress[0].counts if goal and progress else count_by_status(tasks, progress)
    team = [workload for workload in agent_workloads(viewer, tasks).values() if workload.open_count or not goal]
    stopped = [workload.agent for workload in team if workload.agent in viewer.stopped_agents]
    team_ids = {workload.agent.id for workload in team}
    out_of_tokens = [scope for scope in viewer.out_of_tokens if not goal or scope.id in team_ids]
    mine = waiting_on_me(viewer, tasks.exclude(WAITS_ON_A_REQUEST))
    requests = waiting_requests(viewer, tasks if goal else None)
    routines = [] if goal else viewer.proposed_routines
    return viewer.render(
        "overview",
        filters=filters,
        scope_query=f"&goal={goal}" if goal else "",
        counts=[(status, counts[status]) for status in Status],
        is_new=not goal and not counts.total(),
        mine=mine,
        stopped=stopped,
        out_of_tokens=out_of_tokens,
        requests=requests,
        routines=routines,
        needs_count=mine.count + len(stopped) + len(out_of_tokens) + requests.count + len(routines),
        pipeline=pipeline_of(viewer, tasks) if viewer.has_repository else None,
        stuck=stuck_rows(viewer, tasks.exclude(viewer.waits_on_me)),
        goals=[row for row in progress if goal or row.goal.status != GoalStatus.CANCELLED],
        team=[workload for workload in team if workload.agent.status != AgentStatus.PENDING_APPROVAL],
        warnings=company_warnings(viewer.company, tasks),
        budget=spend.Budget(viewer.company, total(filters.filter_queryset(spend.months_costs(viewer)))),
        avoided=avoided_launches(viewer.company),
        days=days,
        done_lately=sum(day.count for day in days),
        changes=changes(viewer, tasks if goal else None),
    )


def waiting_on_me(viewer: Viewer, tasks: QuerySet[Task]) -> TaskPreview:
    """A review has no reason of its own, so it shows the latest comment in its thread."""
    thread = Comment.objects.filter(task=OuterRef("id"), by_commenter=False)
    latest = Subquery(thread.order_by("-number").values("body")[:1])
    mine = tasks.filter(viewer.waits_on_me).order_by("priority_rank", "waiting_since")
    return task_preview(viewer, mine.annotate(review_note=Case(When(waiting_reason=WaitReason.REVIEW, then=latest))))


def goal_progress(viewer: Viewer, goal: str) -> list[Progress]:
    if goal == NONE:
        return []
    goals = viewer.company.goals.defer("description")
    return progress_of(goals & with_sub_goals(uuid.UUID(goal)) if goal else goals)


def changes(viewer: Viewer, tasks: QuerySet[Task] | None) -> dict[str, Any]:
    """Return what has changed since the last visit. On a first visit, cover the last day."""
    previous = Visit.previous(viewer.company, viewer.user, present=not live.is_poll(viewer.request))
    rows = Activity.objects.filter(company=viewer.company).order_by("-id")
    earlier = rows.filter(created_at__lt=previous or timezone.now() - FIRST_LOOK_BACK)
    rows = rows.filter(id__gt=earlier.values_list("id", flat=True).first() or 0)
    if tasks is not None:
        rows = rows.filter(entity_id__in=tasks.values("id"))
    moved = {label: Q(to_status=status) & ~Q(from_status="") for label, status in NEWS.items()}
    moved["Sent for review"] &= ~Q(details__has_key="delivery")  # That move leads to the check.
    kinds = {
        "New": Q(action="issue.created"),
        **moved,
        "Sent back": history.RETURNED,
        "Landed": Q(action="issue.landed"),
    }
    totals = rows.aggregate(
        **{f"n{n}": Count("entity_id", distinct=True, filter=q) for n, q in enumerate(kinds.values())}
    )
    news = rows.exclude(action__in=["issue.checked_out", "agent.woken"])[:MAX_CHANGES]
    return {
        "since": previous,
        "totals": [(label, count) for label, count in zip(kinds, totals.values(), strict=True) if count],
        "events": [history.describe(viewer, row) for row in with_names(news)],
    }


def count_by_status(tasks: QuerySet[Task], progress: list[Progress]) -> Counter[str]:
    """Count the tasks by status.

    `progress` already has the counts of tasks with a goal, so only the others are read.
    """
    others = Counter(dict(tasks.filter(goal=None).values_list("status").annotate(count=Count("*"))))
    return sum((row.counts for row in progress if row.goal.parent_id is None), others)
