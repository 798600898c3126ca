"""Forms that call a service, show its refusal as their error, and never act over a change that was not seen."""

import hmac
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from agents.actor import actor_of
from agents.forms.viewer import BaseViewer
from paperclip.lib.db.locking import in_transaction, lock_company
from paperclip.lib.errors import Refusal
from paperclip.lib.forms import Choices
from paperclip.lib.text import slug

# A request gets this attribute when its form has done its work, so that a repeat can be given the same reply.
SUCCEEDED = "form_succeeded"


def fingerprint(value: Any) -> str:
    """Return a short hash of the value. It is keyed, because it is sent to the browser and the value may be secret."""
    return hmac.digest(settings.SECRET_KEY.encode(), ascii(value).encode(), "sha256").hex()[:8]


def hidden_inputs(values: dict[str, Any]) -> SafeString:
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', values.items())


class ServiceForm(forms.Form):
    is_slow = False  # Slow work, such as a call over the network, must not hold a lock or a transaction.
    is_preview = False  # A preview changes nothing, so it may be repeated.

    def __init__(self, request: HttpRequest, **kwargs: Any) -> None:
        data, files = (request.POST, request.FILES) if request.method == "POST" else (None, None)
        super().__init__(data, files, label_suffix="", **kwargs)
        self.request, self.actor = request, actor_of(request)

    def lock(self) -> None:
        """Lock what the form acts on, and read it again."""

    def perform(self) -> None:
        raise NotImplementedError

    def submit(self) -> bool:
        """Return whether the form was sent and has done its work. If it was refused, it has errors."""

        def attempt() -> None:
            if not self.is_slow:
                self.lock()
            self.full_clean()
            if not self.errors:
                self.perform()

        if self.is_bound:
            try:
                (attempt if self.is_slow else in_transaction(attempt))()
            except Refusal as refusal:
                self.add_error(None, refusal.message)
        vars(self.request)[SUCCEEDED] = self.is_valid() and not self.is_preview
        return self.is_valid()

    def offer(self, name: str, choices: Choices, *, empty: str | None = None) -> None:
        field: Any = self.fields[name]
        field.choices = [("", empty), *choices] if empty else choices

    def some(self, names: Iterable[str]) -> list[forms.BoundField]:
        return [self[name] for name in names if name in self.fields]


def comparable(value: Any, *, multiline: bool = False) -> Any:
    """Normalise a value, so that a stored one equals what a browser sends back for an untouched field."""
    if isinstance(value, list):
        return sorted(map(comparable, value))
    text = "" if value is None else str(value.normalize() if isinstance(value, Decimal) else value)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\n" if multiline else "").strip()


def version_of(shown: Any, behind: Any = None) -> str:
    """Return a field's version: the fingerprints of the value that it shows, and of the state behind that."""
    return f"{fingerprint(shown)}.{fingerprint(behind)}"


def is_same_value(shown: Any, version: str) -> bool:
    return version.startswith(fingerprint(shown))


class EditedField(forms.BoundField):
    def value(self) -> Any:
        """After a refusal, a field that the person did not touch shows what is stored now."""
        untouched = self.name in getattr(self.form, "untouched", ())
        return self.field.prepare_value(self.initial) if untouched else super().value()


class EditForm(ServiceForm):
    """Creates a row, or saves only the fields that the person changed.

    Each field carries its version as `seen-{name}`. An edit over a newer version is refused once, with the newer value.
    """

    bound_field_class = EditedField

    def __init__(self, viewer: BaseViewer, row: Any = None, **kwargs: Any) -> None:
        super().__init__(viewer.request, **kwargs)
        self.viewer, self.row = viewer, row
        self.versions: dict[str, str] = {}
        self.untouched: set[str] = set()
        self.prepare()
        if row is not None:
            self.load()

    def prepare(self) -> None:
        """Fill in choices, and add or drop fields."""

    def stored(self, name: str) -> Any:
        return getattr(self.row, name)

    def behind(self, name: str) -> Any:
        """Return any state, besides the field's own value, whose change makes an edit of the field stale."""

    def load(self) -> None:
        self.initial = {name: self.stored(name) for name in self.fields}
        for name, value in self.initial.items():
            self.versions[name] = version_of(self.comparable(name, value), self.behind(name))
            # Without its stored value, a list would show its first option, and saving would store that.
            if value and isinstance(self.fields[name], forms.ChoiceField):
                known = {str(choice): label for choice, label in self.choices(name)}
                missing = [one for one in (value if isinstance(value, list) else [value]) if str(one) not in known]
                if missing:
                    self.offer(name, [*known.items(), *((str(one), self.label_of(one)) for one in missing)])

    def choices(self, name: str) -> Choices:
        return list(getattr(self.fields[name], "choices", []))

    def label_of(self, value: Any) -> str:
        return next((agent.name for pk, agent in self.viewer.agents.items() if str(pk) == str(value)), str(value))

    def comparable(self, name: str, value: Any) -> Any:
        return comparable(value, multiline=isinstance(self.fields[name].widget, forms.Textarea))

    def lock(self) -> None:
        if self.row is not None:
            lock_company(self.row.company_id)
            self.row = self.locked_row()
            self.load()

    def locked_row(self) -> Any:
        return self.actor.lock(type(self.row), self.row.pk)

    def is_edited(self, name: str, seen: str) -> bool:
        key, widget = self.add_prefix(name), self.fields[name].widget
        if widget.value_omitted_from_data(self.data, self.files, key) or not (seen or key in self.data):
            return False
        try:
            typed = self.comparable(name, self.fields[name].to_python(self[name].data))
        except forms.ValidationError:
            return True
        return not (is_same_value(typed, seen) or is_same_value(typed, self.versions[name]))

    def clean(self) -> None:
        self.untouched = set()
        for name, version in self.versions.items():
            seen = self.data.get(f"seen-{self.add_prefix(name)}", "")
            if not self.is_edited(name, seen):
                self.untouched.add(name)
                self.errors.pop(name, None)
                self.cleaned_data[name] = self.initial[name]
            elif seen != version:
                now = self.describe(name) or "empty"
                self.add_error(name, f"This changed after you opened it. Save again to replace it. It is now: {now}")
        self.changes = {name: value for name, value in self.cleaned_data.items() if name not in self.untouched}

    def require_free_name(self, rows: QuerySet[Any]) -> None:
        """A service would save a name that is in use as “Name 2”, which is not what the person typed."""
        key = slug(self.changes.get("name", ""))
        if other := key and rows.filter(url_key=key).exclude(pk=self.row and self.row.pk).first():
            self.add_error("name", f"“{other}” has this name already. Choose another.")

    def describe(self, name: str) -> str:
        value, labels = self.initial[name], {str(choice): label for choice, label in self.choices(name)}
        values = value if isinstance(value, list) else ["" if value is None else value]
        return ", ".join(labels.get(str(one), str(one)).strip() for one in values)

    @property
    def seen(self) -> SafeString:
        """The hidden versions. They are always the present ones, because a refusal has shown each newer value."""
        return hidden_inputs({f"seen-{self.add_prefix(name)}": version for name, version in self.versions.items()})

    @property
    def outcome(self) -> str:
        """The message after a successful `submit`."""
        if not self.versions:
            return f"Added {self.row}."
        changed = ", ".join(str(self[name].label).lower() for name in self.fields if name not in self.untouched)
        return f"Saved {self.row}: {changed}." if changed else f"Nothing was changed in {self.row}."

    def save(self, create: Any, update: Any, fields: dict[str, Any]) -> None:
        """Call one of the two services. `update` takes the row's id under the model's name, such as `goal_id`."""
        if self.row is None:
            self.row = create(actor=self.actor, company_id=self.viewer.company.id, **fields)
        else:
            self.row = update(actor=self.actor, **{f"{self.row._meta.model_name}_id": self.row.pk}, **fields)
