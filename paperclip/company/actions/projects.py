from agents.forms.action import Action
from agents.forms.viewer import BaseViewer
from agents.models import MemberRole
from goals.models import Project
from paperclip.company.services.repository_trials import diagnose_repository


class DiagnoseRepository(Action):
    name, model, label, symbol, role = "test_repository", Project, "Test the repository", "check", MemberRole.ADMIN
    is_slow = shows_result = True

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Project) -> bool:
        return row.has_workspace

    def run(self, row: Project) -> None:
        self.diagnosis = diagnose_repository(actor=self.actor, project=row)
