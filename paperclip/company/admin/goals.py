from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.http import HttpRequest
from django.utils.html import format_html

from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.models import MemberRole
from goals.models import Goal, GoalLevel, GoalStatus
from paperclip.lib.admin.cells import list_url
from paperclip.lib.admin.filters import filter_by
from tasks.queries.goal_progress import progress_of


class GoalList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        self.result_list = list(self.result_list)
        goals = Goal.objects.filter(company_id__in={goal.company_id for goal in self.result_list})
        progress = {one.goal.id: one for one in progress_of(goals.only("ancestor_ids"))}
        for goal in self.result_list:
            goal.progress = progress[goal.id]


@admin.register(Goal)
class GoalAdmin(BoardAdmin):
    summary = "What the work is for, and how far it has come."
    least_role, add_with, edit_with = MemberRole.MEMBER, "new-goal", "edit-goal"
    ordering = ["ancestor_ids__len", "title"]
    list_display = ["title", "state", "progress", "parent", "owner_agent", "company"]
    list_select_related = ["company", "parent", "owner_agent"]
    list_filter = [BY_COMPANY, filter_by("status", GoalStatus.choices), filter_by("level", GoalLevel.choices)]
    search_fields = ["title"]
    fields = ["company", "description", "state", "level", "parent", "owner_agent"]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return GoalList

    def progress(self, goal: Any) -> str | None:
        done, total = goal.progress.done, goal.progress.total
        cell = '<a href="{}"><progress value="{}" max="{}" aria-hidden="true"></progress> {} of {} done</a>'
        return format_html(cell, list_url("tasks_task", goal=goal.id), done, total, done, total) if total else None

    def links(self, row: Goal) -> dict[str, str]:
        return super().links(row) | {"Tasks": list_url("tasks_task", goal=row.id)}
