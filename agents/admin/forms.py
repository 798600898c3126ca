"""Forms that save through a service, send only what the person changed, and never overwrite newer work."""

import copy
import json
from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from django.db.models import QuerySet

from agents.actor import Actor
from agents.models import Company
from paperclip.lib.db.locking import in_transaction, lock_company
from paperclip.lib.db.models import column_names
from paperclip.lib.errors import Conflict, Refusal
from paperclip.lib.forms import Dollars, field_version, state_of
from paperclip.lib.money import in_dollars, in_micros
from paperclip.lib.text import excerpt


class ServiceForm(forms.ModelForm[Any]):
    """Only the service can fully validate the input, so `is_valid` saves, and a refusal becomes a form error."""

    create_service: ClassVar[Callable[..., Any]]
    update_service: ClassVar[Callable[..., Any]]
    # Maps a field to its columns, for fields that are not simply the column of the same name.
    COLUMNS: ClassVar[dict[str, tuple[str, ...]]] = {}
    actor: Actor

    loaded = forms.JSONField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.adding = self.instance._state.adding
        self.prepare()
        editable = [name for name in self.fields if name != "loaded" and not self.adding]
        self.states = {name: state_of(self.instance, self.columns(name)) for name in editable}
        self.initial["loaded"] = {name: self.mark(name, self.initial.get(name)) for name in editable}

    def prepare(self) -> None:
        """Fill in the choices and initial values of fields that the model does not have."""

    def companies(self) -> QuerySet[Company]:
        """Return the companies whose rows this form may refer to."""
        own = self.actor.scope(Company.objects.order_by("name"), "id")
        return own if self.adding else own.filter(id=self.instance.company_id)

    def columns(self, name: str) -> tuple[str, ...]:
        own = tuple(column_names(self.instance._meta.model) & {name, f"{name}_id"})
        return self.COLUMNS.get(name, own)

    def mark(self, name: str, value: Any) -> list[str]:
        return field_version(value, self.states[name], multiline=isinstance(self.fields[name].widget, forms.Textarea))

    def is_valid(self) -> bool:
        if super().is_valid():
            try:
                self.submit()
            except Refusal as refusal:
                self.add_error(None, refusal.message)
        return not self.errors

    def submit(self) -> None:
        values = {name: value for name, value in self.cleaned_data.items() if name != "loaded"}
        if self.adding:
            self.instance = self.create(self.arguments(values))
        elif (edited := self.edited(values)) and not self.errors:
            expected = {column: value for name in edited for column, value in self.states[name].items()}
            self.instance = self.update(self.arguments(edited), expected)

    def edited(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the values that the person changed. A field that someone else has also changed gets an error."""
        loaded, now = self.cleaned_data["loaded"], self.initial["loaded"]
        try:
            marks = {name: (loaded[name][0], loaded[name][1]) for name in values}
        except (LookupError, TypeError):
            raise Conflict("stale", "This form is out of date. Copy what you typed, and open it again.") from None
        edited = {}
        for name, (shown, state) in marks.items():
            if self.mark(name, values[name])[0] not in (shown, now[name][0]):
                edited[name] = values[name]
                if state != now[name][1]:
                    self.report_stale(name)
                    loaded[name] = now[name]
        # The person has been shown the newer value, so a second save may replace it.
        self.data = data = copy.copy(self.data)
        data[self.add_prefix("loaded")] = json.dumps(loaded)  # type: ignore[index]
        return edited

    def report_stale(self, name: str) -> None:
        now = excerpt(self.describe_stored(name), 2000) or "empty"
        self.add_error(name, f"This changed after you opened the page. It is now: {now}. Save again to replace that.")

    def describe_stored(self, name: str) -> str:
        field, value = self.fields[name], self.initial.get(name)
        if isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
            return ", ".join(map(str, field.queryset.filter(pk__in=value if isinstance(value, list) else [value])))
        return "" if value is None else str(field.prepare_value(value))

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the form's values under the names that services use."""
        related = {name for name in values if type(self.fields.get(name)) is forms.ModelChoiceField}
        ids = {f"{name}_id": values[name] and values[name].pk for name in related}
        return {name: value for name, value in values.items() if name not in related} | ids

    def create(self, fields: dict[str, Any]) -> Any:
        return type(self).create_service(actor=self.actor, **fields)

    @in_transaction
    def update(self, fields: dict[str, Any], expected: dict[str, Any]) -> Any:
        row = self.instance
        lock_company(row.company_id)
        if state_of(self.actor.lock(type(row), row.pk), expected) != expected:
            raise Conflict("stale", f"{row} changed while you were saving. Look again.")
        return type(self).update_service(actor=self.actor, **{f"{row._meta.model_name}_id": row.pk}, **fields)


class BudgetForm(ServiceForm):
    COLUMNS = {"budget": ("budget_monthly_micros",)}

    budget = Dollars(label="Monthly budget")

    def dollar_columns(self) -> dict[str, str]:
        return {name: self.COLUMNS[name][0] for name, field in self.fields.items() if isinstance(field, Dollars)}

    def prepare(self) -> None:
        self.fields["budget_monthly_tokens"].label = "Monthly tokens"
        self.fields["budget_monthly_tokens"].required = True
        for name, column in self.dollar_columns().items():
            self.initial[name] = in_dollars(getattr(self.instance, column))

    def arguments(self, values: dict[str, Any]) -> dict[str, Any]:
        fields = super().arguments(values)
        for name, column in self.dollar_columns().items():
            if name in fields:
                fields[column] = in_micros(fields.pop(name))
        return fields
