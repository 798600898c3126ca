from agents.forms.action import Action
from agents.models import Agent, MemberRole
from paperclip.secrets.models import Secret
from paperclip.secrets.services import delete_secret, read_signing_secret


class DeleteSecret(Action):
    name, model, label, done, role = "delete_secret", Secret, "Delete", "Erased {}.", MemberRole.ADMIN
    note, is_drastic = "Every version is erased. A secret that an agent or a project is given cannot be deleted.", True

    def run(self, row: Secret) -> None:
        delete_secret(actor=self.actor, secret_id=row.id)


class ShowSigningSecret(Action):
    name, model, label, role = "show_signing_secret", Agent, "Show", MemberRole.ADMIN

    def run(self, row: Agent) -> None:
        self.secret = read_signing_secret(actor=self.actor, agent_id=row.id)
