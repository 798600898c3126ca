from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.validators import UnicodeUsernameValidator

from agents.actor import person_name
from agents.forms.action import Action, Unchanged
from agents.forms.viewer import BaseViewer
from agents.models import Company, Member, MemberRole
from paperclip.company.services import members
from paperclip.lib.forms import Choices


class Invite(Action):
    name, model, label, role = "invite", Company, "Invite", MemberRole.ADMIN
    username = UsernameField(max_length=150, validators=[UnicodeUsernameValidator()])
    member_role = forms.ChoiceField(choices=MemberRole.choices, label="Role")

    def run(self, row: Company) -> str:
        username, role = self.cleaned_data["username"], self.cleaned_data["member_role"]
        self.secret = members.invite_member(actor=self.actor, company_id=row.id, username=username, role=role) or ""
        return "" if self.secret else f"{username} is on the Board, and signs in as before."


class MemberAction(Action):
    model, role, watched = Member, MemberRole.ADMIN, ["role"]

    @classmethod
    def state(cls, row: Member) -> dict[str, Any]:
        return {"role": row.role}

    @classmethod
    def describe(cls, row: Member) -> str:
        return f"{row.get_role_display()}."

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Member) -> bool:
        return not row.user.is_superuser and row.user != viewer.user


class InviteAgain(MemberAction):
    name, label, watched = "invite_again", "New link", []
    note = "Their older links stop working. With the new one they choose a new password."

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Member) -> bool:
        return super().applies(viewer, row) and members.may_open_account(viewer.actor, row.user)

    def run(self, row: Member) -> None:
        self.secret = members.invite_again(actor=self.actor, member_id=row.id)


class SetRole(MemberAction):
    name, label, done = "set_role", "Change role", "Changed the role of {}."

    @classmethod
    def choices(cls, viewer: BaseViewer, rows: Sequence[Member]) -> Choices:
        return list(MemberRole.choices)

    def run(self, row: Member) -> str:
        name = person_name(row.user)
        if row.role == self.value:
            return Unchanged(f"{name} has that role already.")
        members.set_role(actor=self.actor, member_id=row.id, role=self.value)
        return f"{name} now has the role “{self.value}”."


class RemoveMember(MemberAction):
    name, label, done, is_drastic = "remove_member", "Remove", "Removed {}.", True
    note = "They lose access to this company at once, and their API tokens and the links that they made stop working."

    @classmethod
    def describe(cls, row: Member) -> str:
        roles = [other.role for other in row.user.memberships.all() if other.id != row.id]
        if not roles:
            return "Their account is closed, as they have no other company."
        server = " As an admin there, they can still run commands on this server." * (MemberRole.ADMIN in roles)
        return f"They can still sign in to {len(roles)} other {'company' if len(roles) == 1 else 'companies'}.{server}"

    def run(self, row: Member) -> str:
        members.remove_member(actor=self.actor, member_id=row.id)
        return f"{person_name(row.user)} has left the Board. {self.describe(row)}"
