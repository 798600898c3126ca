"""The buttons for agents' keys and people's tokens."""

import uuid
from typing import Any

from django import forms
from django.db.models import QuerySet

from agents.forms.action import Action
from agents.forms.viewer import BaseViewer
from agents.models import UNEMPLOYED, Agent, AgentKey, BoardToken, Company, MemberRole
from agents.services import credentials


class MakeKey(Action):
    name, model, label, role = "make_key", Agent, "New key", MemberRole.ADMIN
    purpose = forms.CharField(max_length=100, label="What is it for?")

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Agent) -> bool:
        return row.status not in UNEMPLOYED

    def run(self, row: Agent) -> None:
        _, self.secret = credentials.create_agent_key(
            actor=self.actor, agent_id=row.id, name=self.cleaned_data["purpose"]
        )


class RevokeKey(Action):
    name, model, label, done, role = "revoke_key", AgentKey, "Revoke", "Revoked {}.", MemberRole.ADMIN
    note, is_drastic = "Whatever uses this key stops working. You cannot undo this.", True

    @classmethod
    def applies(cls, viewer: BaseViewer, row: AgentKey) -> bool:
        return row.revoked_at is None

    @classmethod
    def describe(cls, row: AgentKey) -> str:
        return f"A key of {row.agent}."

    def queryset(self) -> QuerySet[AgentKey]:
        return self.actor.scope(AgentKey.objects.select_related("agent"), "agent__company_id")

    def run(self, row: AgentKey) -> None:
        credentials.revoke_agent_key(actor=self.actor, agent_id=row.agent_id, key_id=row.id)


class MakeToken(Action):
    name, model, label, role = "make_token", Company, "New token", MemberRole.VIEWER
    purpose = forms.CharField(max_length=100, label="What is it for?")

    def run(self, row: Company) -> None:
        _, self.secret = credentials.create_board_token(self.viewer.user, self.cleaned_data["purpose"])


class RevokeToken(Action):
    name, model, label, done, role = "revoke_token", BoardToken, "Revoke", "Revoked {}.", MemberRole.VIEWER
    note, is_drastic = "Whatever uses this token stops working.", True

    @classmethod
    def company_id(cls, viewer: BaseViewer, row: Any) -> uuid.UUID:
        return viewer.company.id

    def queryset(self) -> QuerySet[BoardToken]:
        return self.viewer.user.board_tokens.all()

    def run(self, row: BoardToken) -> None:
        credentials.revoke_board_token(self.viewer.user, row.id)
