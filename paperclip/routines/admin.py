from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html_join

from agents.actor import Actor
from agents.admin.actions import Confirmation, RowAction
from agents.admin.base import BoardAdmin, history_url
from agents.admin.filters import BY_COMPANY, agent_options
from agents.admin.forms import ServiceForm
from paperclip.lib.admin.cells import NOTHING, link, time_column
from paperclip.lib.admin.filters import filter_by
from paperclip.lib.errors import Conflict
from paperclip.routines import services
from paperclip.routines.firing import fire_now
from paperclip.routines.forms import VariableLines, as_lines, from_lines
from paperclip.routines.models import FiringStatus, Routine, RoutineStatus, Signing, Trigger, TriggerKind


class RoutineForm(ServiceForm):
    create_service = services.create_routine
    update_service = services.update_routine
    COLUMNS = {"variable_lines": ("variables",)}

    variable_lines = VariableLines()

    class Meta:
        labels = {"description": "Brief", "assignee_agent": "Assignee", "parent_task": "Subtask of"}

    def prepare(self) -> None:
        self.initial["variable_lines"] = as_lines(self.instance.variables)

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        fields = super().arguments(values)
        if "variable_lines" in fields:
            fields["variables"] = from_lines(fields.pop("variable_lines"), self.instance.variables)
        return fields


def status_action(name: str, status: RoutineStatus) -> RowAction:
    return RowAction(
        name,
        f"Turn {name}",
        f"turned {name}",
        lambda actor, routine: services.update_routine(actor=actor, routine_id=routine.id, status=status),
        applies=lambda routine: routine.status != status,
    )


def run_now(actor: Actor, routine: Routine) -> None:
    firing = fire_now(actor=actor, routine_id=routine.id)
    if firing.status != FiringStatus.CREATED:
        raise Conflict("still_open", f"{firing.task} is still open, so no task was made.")


@admin.register(Routine)
class RoutineAdmin(BoardAdmin):
    summary = "Tasks that recur."
    form = RoutineForm
    row_actions = [
        status_action("on", RoutineStatus.ACTIVE),
        status_action("off", RoutineStatus.PAUSED),
        RowAction("run", "Run now", "task created", run_now, applies=lambda row: row.status != RoutineStatus.ARCHIVED),
    ]
    ordering = ["title"]
    list_display = ["title", "state", "assignee_agent", "its_triggers", "company"]
    list_select_related = ["company", "assignee_agent"]
    list_filter = [
        *[BY_COMPANY, filter_by("status", RoutineStatus.choices)],
        filter_by("agent", agent_options, "assignee_agent"),
    ]
    search_fields = ["title"]
    autocomplete_fields = ["assignee_agent", "goal", "project", "parent_task"]
    fields = [
        *["company", "title", "description", "variable_lines", "assignee_agent", "status", "its_triggers", "priority"],
        *["goal", "project", "parent_task", "concurrency_policy", "catch_up_policy"],
    ]
    readonly_fields = ["its_triggers"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).prefetch_related("triggers")

    @admin.display(description="triggers")
    def its_triggers(self, routine: Routine) -> str:
        links = ([link(reverse("admin:routines_trigger_change", args=[one.id]), one)] for one in routine.triggers.all())
        return format_html_join(", ", "{}", links) or NOTHING

    def links(self, row: Routine) -> dict[str, str]:
        return super().links(row) | {"Add a trigger": reverse("admin:routines_trigger_add", query={"routine": row.id})}


class TriggerForm(ServiceForm):
    create_service = services.create_trigger
    update_service = services.update_trigger

    class Meta:
        labels = {"replay_window_sec": "Replay window"}
        help_texts = {
            "cron_expression": "For a schedule, such as 0 9 * * 1-5.",
            "signing_mode": "For a webhook.",
            "replay_window_sec": "In seconds, for HMAC with a timestamp.",
        }


@admin.register(Trigger)
class TriggerAdmin(BoardAdmin):
    summary = "The schedules and webhooks that fire routines."
    form = TriggerForm
    row_actions = [
        RowAction(
            "remove",
            "Remove",
            "removed",
            lambda actor, trigger: services.remove_trigger(actor=actor, trigger_id=trigger.id),
            form=Confirmation,
            explanation="It fires no more. You cannot undo this.",
            on_page=False,
            is_drastic=True,
        )
    ]
    ordering = ["routine__title", "id"]
    list_display = ["__str__", "routine", "kind", "enabled", "due", "fired", "company"]
    list_select_related = ["company", "routine"]
    list_filter = [BY_COMPANY, filter_by("kind", TriggerKind.choices)]
    search_fields = ["label", "routine__title"]
    fields = ["routine", "kind", "label", "enabled", "cron_expression", "timezone", "signing_mode", "replay_window_sec"]

    due = time_column("next_run_at", "next")
    fired = time_column("last_fired_at", "last fired")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["routine", "kind"] if obj else []

    def links(self, row: Trigger) -> dict[str, str]:
        return {"Open in dashboard": row.routine.get_absolute_url(), "History": history_url(row.routine)}

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        """Show a webhook's address and secret on a page, because Django's messages are stored in a cookie."""
        if obj.kind != TriggerKind.WEBHOOK:
            return super().response_add(request, obj, post_url_continue)
        context = {
            "title": f"Webhook of {obj.routine}",
            "address": services.webhook_url(obj),
            "secret": "" if obj.signing_mode == Signing.NONE else obj.secret,
            "back": self.url("changelist"),
        }
        return TemplateResponse(request, "admin/new_trigger.html", self.admin_site.each_context(request) | context)
