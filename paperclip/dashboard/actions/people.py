from django import forms
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.validators import UnicodeUsernameValidator

from agents.actor import person_name
from agents.services.credentials import create_board_token, revoke_board_token
from paperclip.company.services.members import invite_again, invite_member, remove_member
from paperclip.dashboard.actions.base import Action


class Invite(Action):
    name = UsernameField(max_length=150, validators=[UnicodeUsernameValidator()], label="Username")

    def perform(self) -> None:
        name = self.cleaned_data["name"]
        self.secret = invite_member(actor=self.actor, company_id=self.viewer.company.id, username=name) or ""
        if not self.secret:
            self.add_message(f"{name} is on the Board, and signs in as before.")


class InviteAgain(Action):
    target = forms.IntegerField()

    def perform(self) -> None:
        user_id = self.cleaned_data["target"]
        self.secret = invite_again(actor=self.actor, company_id=self.viewer.company.id, user_id=user_id)


class RemoveMember(Action):
    target = forms.IntegerField()

    def perform(self) -> None:
        user = remove_member(actor=self.actor, company_id=self.viewer.company.id, user_id=self.cleaned_data["target"])
        self.add_message(f"{person_name(user)} has left the Board.")


class MakeToken(Action):
    name = forms.CharField(max_length=100)

    def perform(self) -> None:
        _, self.secret = create_board_token(self.viewer.user, self.cleaned_data["name"])


class RevokeToken(Action):
    def perform(self) -> None:
        revoke_board_token(self.viewer.user, self.cleaned_data["target"])
        self.add_message("The token no longer works.")
