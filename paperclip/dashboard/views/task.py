"""One task: its page, and the forms that create and edit it."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from agents.models import MemberRole
from paperclip.costs.queries import total
from paperclip.dashboard import history, live
from paperclip.dashboard.grouping import BY_URGENCY
from paperclip.dashboard.materials import materials_context
from paperclip.dashboard.pages import company_page, saved
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.errors import NotFound
from tasks.forms.editing import EditTask, NewTask, reviewer_of
from tasks.models import Status, Task
from tasks.permissions import person_must_explain
from tasks.queries.chain_of_command import escalation_path
from tasks.queries.links import blockers_of, waiters_of
from tasks.queries.lookup import read_task
from tasks.queries.warnings import task_warnings
from tasks.services.moves import allowed_moves

MAX_LINKED = 50
MOVE_LABELS = {
    Status.IN_PROGRESS: "Start",
    Status.DONE: "Mark done",
    Status.IN_REVIEW: "Send for review",
    Status.TODO: "Move to To do",
    Status.BLOCKED: "Block",
    Status.BACKLOG: "Move to backlog",
}
SPECIAL_LABELS: dict[tuple[str, str], str] = {
    (Status.IN_REVIEW, Status.DONE): "Approve",
    (Status.IN_REVIEW, Status.TODO): "Request changes",
    (Status.BLOCKED, Status.TODO): "Unblock",
    (Status.DONE, Status.TODO): "Reopen",
    (Status.CANCELLED, Status.TODO): "Reopen",
}


@dataclass
class Move:
    do: str
    to: str
    label: str
    needs_reason: bool


def find_task(viewer: Viewer, ref: str) -> Task:
    task = read_task(viewer.actor, ref)
    if task.company_id != viewer.company.id:
        raise NotFound("task")
    task.company = viewer.company
    return viewer.named([task])[0]


def find_live_task(viewer: Viewer, ref: str, *, log: bool = False) -> Task:
    """For a page that follows the task's branch too. The task is read again after the version, as that requires."""
    if not (task := find_task(viewer, ref)).has_branch:
        return task
    viewer.version = live.page_version(viewer.company.id, task_id=task.id, log=log)
    return find_task(viewer, str(task.id))


def moves_of(viewer: Viewer, task: Task) -> list[Move]:
    legal = allowed_moves(task, viewer.actor)
    return [
        Move(f"move:{to}", to.value, SPECIAL_LABELS.get((task.status, to), label), person_must_explain(task, to))
        for to, label in MOVE_LABELS.items()
        if to in legal
    ]


@company_page()
def task_page(viewer: Viewer, ref: str) -> HttpResponse:
    task = find_live_task(viewer, ref)
    entries, has_earlier = history.timeline(viewer, task, whole="history" in viewer.request.GET)
    moves = moves_of(viewer, task)
    linked = {
        "Blocked by": blockers_of(task),
        "Blocks": waiters_of(task),
        "Subtasks": task.subtasks.order_by(BY_URGENCY, "number"),
    }
    return viewer.render(
        "tasks/task",
        task=task,
        entries=entries,
        has_earlier=has_earlier,
        moves=moves,
        can_take_over=not any(move.to == Status.DONE for move in moves),
        linked={title: viewer.rows(tasks, MAX_LINKED) for title, tasks in linked.items()} if task.has_links else {},
        most_linked=MAX_LINKED,
        parents=task.ancestors()[::-1],
        escalation_path=escalation_path(task),
        offered_to=[viewer.agents[pk] for pk in task.offered_to_ids if not task.is_assigned],
        project=viewer.projects.get(task.project_id) if task.project_id else None,
        warnings=task_warnings(task, priority_set=False),
        reviewer=dict(viewer.assignee_choices).get(reviewer_of(task)),
        **materials_context(task),
        spent=total(task.costs.all()),
    )


@company_page(MemberRole.MEMBER, is_live=False)
def edit_task(viewer: Viewer, ref: str) -> HttpResponse:
    task = find_task(viewer, ref)
    form = EditTask(viewer, task)
    if form.submit():
        messages.success(viewer.request, form.outcome)
        return redirect(task)
    return viewer.render("tasks/edit", form=form, task=task)


@company_page(MemberRole.MEMBER, is_live=False)
def new_task(viewer: Viewer) -> HttpResponse:
    """Warnings never refuse a task, but each is shown before it is saved: as you type, or else on the first try."""
    form, request = NewTask(viewer), viewer.request
    warnings = form.warnings() if form.is_bound else []
    if "HX-Request" in request.headers:
        return viewer.render("tasks/warnings", warnings=warnings)
    if all(warning.code in request.POST.getlist("warned") for warning in warnings) and form.submit():
        message = f"Created {form.row.identifier}."
        return saved(viewer, message, form.row.get_absolute_url(), next_step=viewer.url("overview"))
    return viewer.render("tasks/new", form=form, warnings=warnings)
