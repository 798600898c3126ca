from typing import Any

from agents.forms.base import EditForm
from agents.models import Agent
from paperclip.company.services.budgets import set_budget
from paperclip.lib.forms import Dollars, model_field
from paperclip.lib.money import in_dollars, in_micros


class BudgetForm(EditForm):
    """For the company, an agent or a project."""

    budget_monthly_micros = Dollars(label="Dollars a month", help_text="Counts billed and estimated costs.")
    budget_monthly_tokens = model_field(
        Agent,
        "budget_monthly_tokens",
        label="Tokens a month",
        required=False,
        initial=None,
        help_text="Also counts a subscription, and models with no known price.",
    )
    run_cap_micros = Dollars(label="Dollars a run", help_text="A run that reaches this is stopped, and fails.")

    def prepare(self) -> None:
        if not isinstance(self.row, Agent):
            del self.fields["run_cap_micros"]
        for field in self.fields.values():
            field.widget.attrs["placeholder"] = "No limit"

    def stored(self, name: str) -> Any:
        limit = super().stored(name)
        return in_dollars(limit) if isinstance(self.fields[name], Dollars) else limit or None

    def perform(self) -> None:
        limits = {
            name: in_micros(value) if isinstance(self.fields[name], Dollars) else value or 0
            for name, value in self.changes.items()
        }
        set_budget(actor=self.actor, scope=self.row, **limits)
