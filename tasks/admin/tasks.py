from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html, format_html_join

from agents.actor import Actor, actor_of
from agents.admin.activity import describe_activity
from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.models import Activity, Agent
from paperclip.lib.admin.cells import NOTHING, link, time_column, when
from paperclip.lib.admin.paginators import LogPaginator
from paperclip.lib.db.compiled import by_ids
from tasks.admin.actions import ROW_ACTIONS
from tasks.admin.filters import BY_PROJECT, AgentFilter, GoalFilter, PriorityFilter, StatusFilter
from tasks.admin.forms import TaskForm, assignee_and_status, current_assignee
from tasks.admin.list_editing import TaskList, Unsaved, edited_tasks, save_rows
from tasks.models import Party, Task
from tasks.queries.links import blockers_of
from tasks.queries.search import newest_matches

RECENT = 30


@admin.register(Task)
class TaskAdmin(BoardAdmin):
    summary = "Reassign and prioritise in place, or many at once."
    form = TaskForm
    row_actions = ROW_ACTIONS
    paginator = LogPaginator
    ordering = ["-id"]
    list_display = ["name", "state", "assignee_editor", "priority_editor", "goal_title", "updated"]
    list_select_related = ["assignee_agent", "assignee_user", "goal"]
    list_filter = [BY_COMPANY, StatusFilter, AgentFilter, GoalFilter, PriorityFilter, BY_PROJECT]
    search_fields = ["title"]  # This only makes the search box appear. See `get_search_results`.
    autocomplete_fields = ["goal", "project", "parent"]
    readonly_fields = ["state", "waits", "offered_to", "checkout_run", "subtask_list", "blockers", "created"]
    fieldsets = [
        (None, {"fields": ["title", "state", "waits", "assignee", "priority", "goal", "description"]}),
        ("Links", {"fields": ["company", "project", "parent", "billing_code", "subtask_list", "blockers"]}),
        ("Checkout", {"fields": ["offered_to", "checkout_run", "created"]}),
    ]

    updated = time_column("updated_at", "updated")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return TaskList

    def get_list_display(self, request: HttpRequest) -> Any:
        return [*self.list_display[:4], "problems"] if hasattr(request, "unsaved_rows") else self.list_display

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
                save_rows(actor_of(request), tasks, request.POST)
            except Unsaved as unsaved:
                vars(request)["unsaved_rows"] = unsaved.forms
                extra_context = {"unsaved": True}
            else:
                messages.success(request, f"Saved {self.counted(len(tasks))}." if tasks else "Nothing was changed.")
                return HttpResponseRedirect(request.get_full_path())
        return super().changelist_view(request, extra_context)

    def describe(self, row: Task) -> str:
        return f"{assignee_and_status(row)}, {row.priority} priority"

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

    @admin.display(description="waits on")
    def waits(self, task: Task) -> str:
        if task.is_closed:
            return NOTHING
        others = {Party.BOARD: "The Board", Party.TASKS: "Other tasks", Party.USER: current_assignee(task)[1]}
        party = task.waiting_agent or others.get(Party(task.waiting_on), "Those that it is offered to")
        escalates = (
            format_html("; escalates {}", when(task.escalates_at)) if task.is_escalated and task.escalates_at else ""
        )
        return format_html("{} (since {}{}). {}", party, when(task.waiting_since), escalates, task.blocked_reason)

    def offered_to(self, task: Task) -> str:
        return ", ".join(agent.name for agent in by_ids(Agent, task.offered_to_ids)) or NOTHING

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

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if task := context["original"]:
            comments = task.comments.select_related("agent", "user").order_by("-number")[:RECENT]
            history = Activity.objects.filter(entity_id=task.id).order_by("-id")[:RECENT]
            context["comments"] = [(Actor(c.user, c.agent).name, when(c.created_at), c) for c in comments]
            context["history"] = [(when(entry.created_at), describe_activity(entry), entry) for entry in history]
        return super().render_change_form(request, context, *args, **kwargs)
