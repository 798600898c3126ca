from paperclip.dashboard.actions.base import Action
from paperclip.secrets.services import delete_secret, read_signing_secret


class DeleteSecret(Action):
    def perform(self) -> None:
        delete_secret(actor=self.actor, secret_id=self.cleaned_data["target"])
        self.add_message("The secret is erased.")


class ShowSigningSecret(Action):
    def perform(self) -> None:
        self.secret = read_signing_secret(actor=self.actor, agent_id=self.cleaned_data["target"])
