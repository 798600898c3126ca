from typing import Any

from django import forms
from django.contrib.auth.models import User

from agents.forms.base import EditForm, ServiceForm
from agents.models import Company, MemberRole
from agents.models.company import BREAKER_LIMITS
from paperclip.company.services.companies import create_company, update_company
from paperclip.lib.forms import Prose, TimeZone, TimeZoneSelect, model_field

LIMIT_LABELS = {
    "max_idle_runs": "Idle runs",
    "max_failed_runs": "Failed runs on a task",
    "max_agent_wakes": "Wakes between agents",
    "max_returns": "Returns before a higher manager",
    "max_returns_before_board": "Returns before the Board",
    "max_task_runs": "Runs on a task",
    "max_delegation_depth": "Delegation depth",
    "max_tasks_per_run": "Tasks per run",
}


class Prefix(forms.CharField):
    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").upper()


class NewCompany(ServiceForm):
    name = model_field(Company, "name", label="Company name")
    task_prefix = model_field(
        Company,
        "task_prefix",
        form_class=Prefix,
        required=False,
        help_text="ACME gives ACME-1, ACME-2 and so on. It cannot change later. Left empty, it comes from the name.",
    )
    timezone = TimeZone(initial="UTC", label="Time zone", widget=TimeZoneSelect({"data-local-zone": True}))

    def perform(self) -> None:
        """After Back from the next step, the company exists already, so its set-up goes on."""
        name, prefix, timezone = (self.cleaned_data[key] for key in ("name", "task_prefix", "timezone"))
        unused = self.actor.needing(MemberRole.ADMIN).scope(Company.objects.filter(task_counter=0), "id")
        if (namesake := unused.filter(name__iexact=name).first()) and prefix in ("", namesake.task_prefix):
            self.company = update_company(actor=self.actor, company_id=namesake.id, timezone=timezone)
        else:
            self.company = create_company(actor=self.actor, **self.cleaned_data)


class CompanySettings(EditForm):
    name = model_field(Company, "name")
    status = model_field(Company, "status", help_text="Only an active company starts runs.")
    description = Prose(rows=2)
    timezone = TimeZone(label="Time zone", help_text="For the digest and the charts' days.")
    digest_time = model_field(
        Company, "digest_time", label="Daily digest", widget=forms.TimeInput({"type": "time"}, "%H:%M")
    )
    escalate_after_sec = model_field(Company, "escalate_after_sec", label="Escalate after (seconds)", min_value=1)
    require_review = model_field(Company, "require_review", label="Review all work")

    def prepare(self) -> None:
        for name in BREAKER_LIMITS:
            self.fields[name] = model_field(Company, name, min_value=1)
            self.fields[name].label = LIMIT_LABELS.get(name, self.fields[name].label)

    @property
    def sections(self) -> dict[str, list[forms.BoundField]]:
        return {
            "General": self.some(["name", "status", "description", "timezone", "digest_time"]),
            "Escalation and review": self.some(["escalate_after_sec", "require_review"]),
            "Breakers": self.some(BREAKER_LIMITS),
        }

    def perform(self) -> None:
        update_company(actor=self.actor, company_id=self.row.id, **self.changes)


class Profile(forms.ModelForm[User]):
    class Meta:
        model = User
        fields = ["first_name", "last_name"]
        labels = {"first_name": "Given name", "last_name": "Family name"}


def in_plain_words(form: Any) -> Any:
    """Shorten the texts of one of Django's forms for a new password."""
    form.fields["new_password1"].help_text = "At least 8 characters, and not a common one."
    form.fields["new_password2"].label, form.fields["new_password2"].help_text = "The same again", ""
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    return form
