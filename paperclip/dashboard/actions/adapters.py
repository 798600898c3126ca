from paperclip.adapters.services import diagnose_agent, end_cool_down
from paperclip.dashboard.actions.base import Action


class Diagnose(Action):
    shows_result = True

    def perform(self) -> None:
        self.diagnosis = diagnose_agent(actor=self.actor, agent_id=self.cleaned_data["target"])


class EndCoolDown(Action):
    def perform(self) -> None:
        end_cool_down(actor=self.actor, agent_id=self.cleaned_data["target"])
        self.add_message("The cool-down is over for every agent on that account.")
