from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html_join

from agents.admin.base import BoardAdmin, history_url
from agents.admin.filters import BY_COMPANY, agent_options
from agents.forms.base import EditForm
from paperclip.lib.admin.cells import NOTHING, link, time_column
from paperclip.lib.admin.filters import filter_by
from paperclip.lib.forms import TimeZone, model_field
from paperclip.routines import services
from paperclip.routines.actions import RemoveTrigger, RunRoutine, TurnOff, TurnOn
from paperclip.routines.models import Routine, RoutineStatus, Trigger, TriggerKind

FIELDS_OF_KIND = {
    TriggerKind.SCHEDULE: ("cron_expression", "timezone"),
    TriggerKind.WEBHOOK: ("signing_mode", "replay_window_sec"),
}


@admin.register(Routine)
class RoutineAdmin(BoardAdmin):
    summary = "Tasks that recur."
    add_with, edit_with = "new-routine", "edit-routine"
    buttons = [TurnOn, TurnOff, RunRoutine]
    ordering = ["title"]
    list_display = ["title", "state", "assignee_agent", "its_triggers", "company"]
    list_select_related = ["company", "assignee_agent"]
    list_filter = [
        *[BY_COMPANY, filter_by("status", RoutineStatus.choices)],
        filter_by("agent", agent_options, "assignee_agent"),
    ]
    search_fields = ["title"]
    fields = [
        *["company", "description", "assignee_agent", "state", "its_triggers", "priority"],
        *["goal", "project", "parent_task", "concurrency_policy", "catch_up_policy"],
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).prefetch_related("triggers")

    @admin.display(description="triggers")
    def its_triggers(self, routine: Routine) -> str:
        links = ([link(reverse("admin:routines_trigger_change", args=[one.id]), one)] for one in routine.triggers.all())
        return format_html_join(", ", "{}", links) or NOTHING


class TriggerForm(EditForm):
    label = model_field(Trigger, "label")
    cron_expression = model_field(Trigger, "cron_expression", help_text="Such as 0 9 * * 1-5.")
    timezone = TimeZone(label="Time zone")
    signing_mode = model_field(Trigger, "signing_mode")
    replay_window_sec = model_field(
        Trigger, "replay_window_sec", label="Replay window", help_text="In seconds, for HMAC with a timestamp."
    )
    enabled = model_field(Trigger, "enabled")

    def prepare(self) -> None:
        for kind, names in FIELDS_OF_KIND.items():
            for name in names if kind != self.row.kind else ():
                del self.fields[name]

    def perform(self) -> None:
        self.save(None, services.update_trigger, self.changes)


@admin.register(Trigger)
class TriggerAdmin(BoardAdmin):
    summary = "The schedules and webhooks that fire routines. Add one on the routine's page."
    edit_with = TriggerForm
    buttons = [RemoveTrigger]
    ordering = ["routine__title", "id"]
    list_display = ["__str__", "routine", "kind", "enabled", "due", "fired", "company"]
    list_select_related = ["company", "routine"]
    list_filter = [BY_COMPANY, filter_by("kind", TriggerKind.choices)]
    search_fields = ["label", "routine__title"]
    fields = ["routine", "kind", "due", "fired"]

    due = time_column("next_run_at", "next")
    fired = time_column("last_fired_at", "last fired")

    def links(self, row: Trigger) -> dict[str, str]:
        return {"Open in dashboard": row.routine.get_absolute_url(), "History": history_url(row.routine)}
