from collections.abc import Callable
from typing import ClassVar

from django import forms
from django.contrib import messages

from agents.models import Agent, AgentKey, Run
from agents.services.credentials import create_agent_key, revoke_agent_key
from paperclip.company.services.agents import approve_hire, pause_agent, resume_agent, terminate_agent
from paperclip.dashboard.actions.base import Action
from paperclip.heartbeats.services import cancel_run, wake_now
from paperclip.lib.errors import NotFound


class AgentAction(Action):
    service: ClassVar[Callable[..., Agent]]
    outcome: ClassVar[str]

    def perform(self) -> None:
        agent = type(self).service(actor=self.actor, agent_id=self.cleaned_data["target"])
        self.add_message(f"{agent} {self.outcome}.")


class Pause(AgentAction):
    service, outcome = pause_agent, "is paused"


class Resume(AgentAction):
    service, outcome = resume_agent, "is back at work"


class Approve(AgentAction):
    service, outcome = approve_hire, "is hired"


class Terminate(AgentAction):
    service, outcome = terminate_agent, "is terminated"


class Wake(Action):
    def perform(self) -> None:
        result = wake_now(actor=self.actor, agent_id=self.cleaned_data["target"])
        if isinstance(result, Run):
            self.add_message(f"Woke {result.agent}.")
        else:
            self.add_message(result.message, messages.WARNING)


class CancelRun(Action):
    def perform(self) -> None:
        run = cancel_run(actor=self.actor, run_id=self.cleaned_data["target"])
        self.add_message(f"The run has ended: {run.get_status_display().lower()}.")


class MakeKey(Action):
    name = forms.CharField(max_length=100)

    def perform(self) -> None:
        asked = self.cleaned_data
        _, self.secret = create_agent_key(actor=self.actor, agent_id=asked["target"], name=asked["name"])


class RevokeKey(Action):
    def perform(self) -> None:
        key = AgentKey.objects.filter(id=self.cleaned_data["target"], agent__company=self.viewer.company).first()
        if key is None:
            raise NotFound("key")
        revoke_agent_key(actor=self.actor, agent_id=key.agent_id, key_id=key.id)
        self.add_message(f"The key “{key}” no longer works.")
