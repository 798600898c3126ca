from django import forms
from django.contrib import messages

from paperclip.dashboard.actions.base import Action
from paperclip.dashboard.forms.base import TimeZone, model_field
from paperclip.routines import services
from paperclip.routines.firing import fire_now
from paperclip.routines.models import FiringStatus, RoutineStatus, Signing, Trigger, TriggerKind

OUTCOMES = {RoutineStatus.ACTIVE: "is on", RoutineStatus.PAUSED: "is off", RoutineStatus.ARCHIVED: "is archived"}


class TurnRoutine(Action):
    to = forms.ChoiceField(choices=RoutineStatus.choices)

    def perform(self) -> None:
        status = RoutineStatus(self.cleaned_data["to"])
        routine = services.update_routine(actor=self.actor, routine_id=self.cleaned_data["target"], status=status)
        self.add_message(f"“{routine}” {OUTCOMES[status]}.")


class RunRoutine(Action):
    def clean(self) -> None:
        names = [name for name in self.data if name.startswith("value-")]
        text = forms.CharField(required=False)
        self.values = {name.removeprefix("value-"): text.clean(self.data[name]) for name in names}

    def perform(self) -> None:
        firing = fire_now(actor=self.actor, routine_id=self.cleaned_data["target"], values=self.values)
        assert firing.task is not None
        if firing.status == FiringStatus.CREATED:
            self.add_message(f"Created {firing.task.identifier}.")
        else:
            self.add_message(f"{firing.task.identifier} is still open, so no task was made.", messages.WARNING)


class AddSchedule(Action):
    cron_expression = model_field(Trigger, "cron_expression", required=True, label="Schedule")
    timezone = TimeZone(label="Time zone")

    def perform(self) -> None:
        fields = {name: self.cleaned_data[name] for name in ("cron_expression", "timezone")}
        services.create_trigger(
            actor=self.actor, routine_id=self.cleaned_data["target"], kind=TriggerKind.SCHEDULE, **fields
        )
        self.add_message("Added the schedule.")


class ShowsWebhook(Action):
    address = ""

    def show(self, trigger: Trigger) -> None:
        url = services.webhook_url(trigger)
        self.address, self.secret = ("", url) if trigger.signing_mode == Signing.NONE else (url, trigger.secret)


class AddWebhook(ShowsWebhook):
    label = model_field(Trigger, "label")
    signing_mode = model_field(Trigger, "signing_mode")

    def perform(self) -> None:
        fields = {name: self.cleaned_data[name] for name in ("label", "signing_mode")}
        routine_id = self.cleaned_data["target"]
        self.show(services.create_trigger(actor=self.actor, routine_id=routine_id, kind=TriggerKind.WEBHOOK, **fields))


class RotateTriggerSecret(ShowsWebhook):
    def perform(self) -> None:
        self.show(services.rotate_secret(actor=self.actor, trigger_id=self.cleaned_data["target"]))


class TurnTrigger(Action):
    to = forms.ChoiceField(choices=[("on", "On"), ("off", "Off")])

    def perform(self) -> None:
        to = self.cleaned_data["to"]
        services.update_trigger(actor=self.actor, trigger_id=self.cleaned_data["target"], enabled=to == "on")
        self.add_message(f"The trigger is {to}.")


class RemoveTrigger(Action):
    def perform(self) -> None:
        services.remove_trigger(actor=self.actor, trigger_id=self.cleaned_data["target"])
        self.add_message("The trigger is removed.")
