from django import forms
from django.contrib import messages

from paperclip.dashboard.forms.base import CompanyForm, Prose


class Action(CompanyForm):
    """A small form on a live page. `do` names it, and `target` is the row that it acts on."""

    target: forms.Field = forms.UUIDField()
    comment = Prose()

    secret = ""  # It is shown once, in the response, and is never stored.
    shows_result = False  # Whether the response shows a result instead of redirecting.
    is_shown = False  # Whether the page has shown the error next to the action's form.

    def add_message(self, message: str, level: int = messages.SUCCESS) -> None:
        messages.add_message(self.viewer.request, level, message)

    def was_for(self, do: str, target: object, to: str = "") -> bool:
        return [self.data.get(name, "") for name in ("do", "target", "to")] == [do, str(target), to]

    @property
    def problem(self) -> str:
        return " ".join(
            str(error) if name == "__all__" else f"{self[name].label}: {error}"
            for name, errors in self.errors.items()
            for error in errors
        )
