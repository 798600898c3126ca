from typing import Any, ClassVar

from django import forms

from agents.forms.action import Action, Unchanged
from agents.forms.viewer import BaseViewer
from agents.models import MemberRole
from paperclip.lib.forms import TimeZone, model_field
from paperclip.routines import services
from paperclip.routines.firing import fire_now
from paperclip.routines.models import FiringStatus, Routine, RoutineStatus, Signing, Trigger, TriggerKind

TERMS = (
    *("title", "description", "variables", "assignee_agent_id", "priority", "goal_id", "project_id", "parent_task_id"),
    *("concurrency_policy", "catch_up_policy"),
)


class RoutineAction(Action):
    model = Routine

    @classmethod
    def state(cls, row: Routine) -> dict[str, Any]:
        if not cls.watched:
            return {}
        triggers = row.triggers.order_by("id").values_list("enabled", "cron_expression", "timezone")
        return {"task": [getattr(row, name) for name in TERMS], "schedule": list(triggers)}

    @classmethod
    def describe(cls, row: Routine) -> str:
        triggers = ", ".join(one.cron_expression or str(one) for one in row.triggers.all() if one.enabled)
        summary = f"{row.get_status_display()}, for {row.assignee_agent or 'nobody'}, fired by {triggers or 'hand'}."
        facts = {"Goal": row.goal, "Project": row.project, "Subtask of": row.parent_task, "Brief": row.description}
        facts |= {f"Default of {variable['name']}": variable["defaultValue"] for variable in row.variables}
        return "\n".join([summary, *(f"{label}: {value}" for label, value in facts.items() if value)])


class TurnRoutine(RoutineAction):
    status: ClassVar[RoutineStatus]

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Routine) -> bool:
        """Turning off a proposed routine, which is off already, declines it."""
        return row.status != cls.status or row.proposed_by_id is not None

    def run(self, row: Routine) -> None:
        services.update_routine(actor=self.actor, routine_id=row.id, status=self.status)


class TurnOn(TurnRoutine):
    name, label, done, symbol, status = "turn_on", "Turn on", "Turned on {}.", "repeat", RoutineStatus.ACTIVE
    watched = ["task", "schedule"]

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Routine) -> bool:
        return super().applies(viewer, row) and row.assignee_agent_id is not None


class TurnOff(TurnRoutine):
    name, label, done, symbol, status = "turn_off", "Turn off", "Turned off {}.", "pause", RoutineStatus.PAUSED


class Archive(TurnRoutine):
    name, label, done, status = "archive_routine", "Archive", "Archived {}.", RoutineStatus.ARCHIVED


class RunRoutine(RoutineAction):
    name, label, done, symbol, watched = "run_routine", "Run now", "Ran {}.", "play", ["task"]

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Routine) -> bool:
        return row.status != RoutineStatus.ARCHIVED

    def clean(self) -> None:
        names = [name for name in self.data if name.startswith("value-")]
        text = forms.CharField(required=False)
        self.values = {name.removeprefix("value-"): text.clean(self.data[name]) for name in names}

    def run(self, row: Routine) -> str:
        firing = fire_now(actor=self.actor, routine_id=row.id, values=self.values)
        assert firing.task is not None
        if firing.status == FiringStatus.CREATED:
            return f"Created {firing.task.identifier}."
        return Unchanged(f"{firing.task.identifier} is still open, so no task was made.")


class AddSchedule(RoutineAction):
    name, label, done = "add_schedule", "Add the schedule", "Added the schedule."
    cron_expression = model_field(Trigger, "cron_expression", required=True, label="Schedule")
    timezone = TimeZone(label="Time zone")

    def run(self, row: Routine) -> None:
        fields = {name: self.cleaned_data[name] for name in ("cron_expression", "timezone")}
        services.create_trigger(actor=self.actor, routine_id=row.id, kind=TriggerKind.SCHEDULE, **fields)


class ShowsWebhook(Action):
    role, address = MemberRole.ADMIN, ""

    def show(self, trigger: Trigger) -> None:
        url = services.webhook_url(trigger)
        self.address, self.secret = ("", url) if trigger.signing_mode == Signing.NONE else (url, trigger.secret)


class AddWebhook(ShowsWebhook):
    name, model, label = "add_trigger_webhook", Routine, "Add the webhook"
    purpose = model_field(Trigger, "label")
    signing_mode = model_field(Trigger, "signing_mode")

    def run(self, row: Routine) -> None:
        fields = {"label": self.cleaned_data["purpose"], "signing_mode": self.cleaned_data["signing_mode"]}
        self.show(services.create_trigger(actor=self.actor, routine_id=row.id, kind=TriggerKind.WEBHOOK, **fields))


class RotateTriggerSecret(ShowsWebhook):
    name, model, label = "rotate_trigger_secret", Trigger, "New secret"
    note = "The present secret stops working at once."

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Trigger) -> bool:
        return row.kind == TriggerKind.WEBHOOK and row.signing_mode != Signing.NONE

    def run(self, row: Trigger) -> None:
        self.show(services.rotate_secret(actor=self.actor, trigger_id=row.id))


class TriggerAction(Action):
    model = Trigger

    @classmethod
    def role_for(cls, row: Trigger) -> MemberRole:
        return MemberRole.ADMIN if row.kind == TriggerKind.WEBHOOK else MemberRole.MEMBER


class TurnTrigger(TriggerAction):
    name, label, watched = "turn_trigger", "Enable or disable", ["schedule"]

    @classmethod
    def state(cls, row: Trigger) -> dict[str, Any]:
        return {"schedule": (row.enabled, row.cron_expression, row.timezone)}

    @classmethod
    def describe(cls, row: Trigger) -> str:
        return f"{'On' if row.enabled else 'Off'}. {row.cron_expression}".strip()

    def run(self, row: Trigger) -> str:
        services.update_trigger(actor=self.actor, trigger_id=row.id, enabled=not row.enabled)
        return f"The trigger is {'off' if row.enabled else 'on'}."


class RemoveTrigger(TriggerAction):
    name, label, done = "remove_trigger", "Remove", "Removed {}."
    note, is_drastic = "It fires no more. You cannot undo this.", True

    def run(self, row: Trigger) -> None:
        services.remove_trigger(actor=self.actor, trigger_id=row.id)
