from agents.forms.action import Action
from agents.forms.viewer import BaseViewer
from agents.models import Run
from paperclip.heartbeats.services import cancel_run


class CancelRun(Action):
    name, model, label, done = "cancel_run", Run, "Cancel the run", "Cancelled {}."
    note, is_drastic = "Its process is stopped. Its tasks stay with the agent.", True

    @classmethod
    def applies(cls, viewer: BaseViewer, row: Run) -> bool:
        return not row.has_ended

    @classmethod
    def describe(cls, row: Run) -> str:
        return f"{row.get_status_display()}."

    def run(self, row: Run) -> str:
        return f"The run has ended: {cancel_run(actor=self.actor, run_id=row.id).get_status_display().lower()}."
