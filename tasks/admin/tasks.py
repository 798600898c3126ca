from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html, format_html_join

from agents.actor import Actor
from agents.admin.activity import describe_activity
from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.changes import with_names
from agents.models import Activity, MemberRole
from paperclip.lib.admin.cells import NOTHING, link, time_column, when
from paperclip.lib.admin.paginators import LogPaginator
from tasks.admin.filters import (
    BY_DELIVERY,
    BY_PROJECT,
    AgentFilter,
    GoalFilter,
    PriorityFilter,
    StatusFilter,
    sees_repository,
)
from tasks.admin.list_editing import TaskList, Unsaved, edited_tasks, save_rows
from tasks.forms.actions import Cancel, Move, Reassign, Reply, SetGoal, SetPriority, TakeOver
from tasks.forms.assignees import current_assignee
from tasks.forms.code import RetryGate, WaiveCheck
from tasks.forms.editing import EditTask, NewTask
from tasks.models import Party, Task
from tasks.queries.code_summary import check_words, delivery_words, size_words
from tasks.queries.links import blockers_of
from tasks.queries.search import newest_matches

RECENT = 30


@admin.register(Task)
class TaskAdmin(BoardAdmin):
    summary = "Reassign and prioritise in place, or many at once."
    least_role, add_with, edit_with = MemberRole.MEMBER, NewTask, EditTask
    row_template = "admin/tasks/task/row.html"
    buttons, page_buttons = [Reassign, SetPriority, SetGoal, Move, Cancel], [Reply, TakeOver, RetryGate, WaiveCheck]
    paginator = LogPaginator
    ordering = ["-id"]
    list_display = ["name", "state", "assignee_editor", "priority_editor", "goal_title", "code", "updated"]
    list_select_related = ["assignee_agent", "assignee_user", "goal"]
    list_filter = [BY_COMPANY, StatusFilter, AgentFilter, GoalFilter, PriorityFilter, BY_PROJECT, BY_DELIVERY]
    search_fields = ["title"]  # This only makes the search box appear. See `get_search_results`.
    fields = ["state", "waits", "changes", "checkout_run", "subtask_list", "blockers"]

    updated = time_column("updated_at", "updated")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return TaskList

    def get_list_display(self, request: HttpRequest) -> Any:
        """The column for delivery is shown only to people who have a repository."""
        if hasattr(request, "unsaved_rows"):
            return [*self.list_display[:4], "problems"]
        return [column for column in self.list_display if column != "code" or sees_repository(request)]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Task], search_term: str
    ) -> tuple[QuerySet[Task], bool]:
        if not (text := search_term.strip()):
            return queryset, False
        found, vars(request)["older_matches_left_out"] = newest_matches(queryset, text)
        return found, False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.method == "POST" and "_save" in request.POST:
            tasks = edited_tasks(self.get_queryset(request), request.POST)
            try:
                count = save_rows(request, tasks)
            except Unsaved as unsaved:
                vars(request)["unsaved_rows"] = unsaved.forms
                extra_context = {"unsaved": True}
            else:
                messages.success(request, f"Saved {self.counted(count)}." if count else "Nothing was changed.")
                return HttpResponseRedirect(request.get_full_path())
        return super().changelist_view(request, extra_context)

    @admin.display(description="task", ordering="id")
    def name(self, task: Any) -> str:
        return format_html(
            '<span class="identifier">{0}</span> <span title="{1}">{1}</span>', task.identifier, task.title
        )

    @admin.display(description="problem")
    def problems(self, task: Any) -> str:
        return format_html_join("", '<p class="row-error">{}</p>', ([error] for error in task.errors))

    @admin.display(description="assignee")
    def assignee_editor(self, task: Any) -> Any:
        return task.assignee_editor

    @admin.display(description="priority", ordering="priority_rank")
    def priority_editor(self, task: Any) -> Any:
        return task.priority_editor

    @admin.display(description="goal")
    def goal_title(self, task: Task) -> str:
        return format_html('<span title="{0}">{0}</span>', task.goal) if task.goal else NOTHING

    @admin.display(description="delivery")
    def code(self, task: Task) -> str:
        return link(task.branch.get_absolute_url(), delivery_words(task)) if task.delivery else NOTHING

    def changes(self, task: Task) -> str:
        if not (task.has_branch and (branch := task.branch).head):
            return self.code(task)
        words = [delivery_words(task), size_words(branch), check_words(branch)]
        return link(branch.get_absolute_url(), ". ".join(filter(None, words)))

    def links(self, row: Task) -> dict[str, str]:
        return super().links(row) | ({"Changes": row.branch.get_absolute_url()} if row.has_branch else {})

    @admin.display(description="waits on")
    def waits(self, task: Task) -> str:
        if task.is_closed:
            return NOTHING
        others = {Party.BOARD: "The Board", Party.TASKS: "Other tasks", Party.USER: current_assignee(task)[1]}
        others[Party.SYSTEM] = f"Paperclip, {task.get_waiting_reason_display().lower()}"
        party = task.waiting_agent or others.get(Party(task.waiting_on), "Those that it is offered to")
        escalates = (
            format_html("; escalates {}", when(task.escalates_at)) if task.is_escalated and task.escalates_at else ""
        )
        return format_html("{} (since {}{}). {}", party, when(task.waiting_since), escalates, task.blocked_reason)

    @admin.display(description="subtasks")
    def subtask_list(self, task: Task) -> str:
        return self.listed(Task.objects.filter(parent=task).order_by("number"))

    @admin.display(description="blocked by")
    def blockers(self, task: Task) -> str:
        return self.listed(blockers_of(task))

    def listed(self, tasks: QuerySet[Task]) -> str:
        found = list(tasks.only("identifier", "title", "status")[: RECENT + 1])
        lines = [(self.state(task), link(self.url("change", task.id), task)) for task in found[:RECENT]]
        more = [("", "…and more, in the dashboard.")] * (len(found) > RECENT)
        return format_html_join("", "<div>{} {}</div>", lines + more) or NOTHING

    def more_context(self, row: Task) -> dict[str, Any]:
        comments = row.comments.select_related("agent", "user").order_by("-number")[:RECENT]
        history = Activity.objects.filter(entity_id=row.id).order_by("-id")[:RECENT]
        return {
            "comments": [(Actor(one.user, one.agent).name, when(one.created_at), one) for one in comments],
            "history": [(when(entry.created_at), describe_activity(entry), entry) for entry in with_names(history)],
        }
