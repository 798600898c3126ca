"""Editing assignee and priority in the list.

Django's `list_editable` builds a form for each row, and matches rows to forms by their place in a list
that agents are changing. Here a row is plain markup, and becomes a form only once it has been edited.
"""

import json
from typing import Any

from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import mark_safe

from agents.actor import Actor
from agents.admin.actions import lock_companies
from paperclip.lib.admin.filters import Options
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.forms import comparable_value, field_version, fingerprint, state_of
from paperclip.lib.text import as_uuid
from tasks.admin.forms import ASSIGNEE_COLUMNS, NOBODY, TaskForm, assignee_options, current_assignee
from tasks.models import Priority, Task


class RowForm(TaskForm):
    def prepare(self) -> None:
        self.initial["assignee"] = current_assignee(self.instance)[0]


class Menu:
    """A select whose options are rendered once, for all the rows that use it."""

    def __init__(self, options: Options) -> None:
        self.values = {value for value, _ in options}
        self.html = format_html_join("", '<option value="{}">{}</option>', options)

    def render(self, task: Task, field: str, current: tuple[str, str], chosen: str | None) -> str:
        extra = "" if current[0] in self.values else Menu([current]).html
        value = f'<option value="{escape(current[0] if chosen is None else chosen)}"'
        options = mark_safe((extra + self.html).replace(value, f"{value} selected"))
        label = f"{field.capitalize()} of {task.identifier}"
        return format_html('<select name="{}-{}" aria-label="{}">{}</select>', task.id, field, label, options)


PRIORITIES = Menu(Priority.choices)


def add_editors(task: Any, assignees: Menu, form: RowForm | None) -> None:
    """`form` holds what was typed into a row that could not be saved."""
    typed = {name: form[name].data for name in form.fields} if form else {}
    assignee = current_assignee(task)
    loaded = typed.get("loaded") or json.dumps(
        {
            "assignee": field_version(assignee[0], state_of(task, ASSIGNEE_COLUMNS)),
            "priority": field_version(task.priority, state_of(task, ["priority"])),
        }
    )
    task.errors = [error for errors in form.errors.values() for error in errors] if form else []
    task.assignee_editor = assignees.render(task, "assignee", assignee, typed.get("assignee"))
    priority = PRIORITIES.render(task, "priority", (task.priority, ""), typed.get("priority"))
    task.priority_editor = format_html('{}<input type="hidden" name="{}-loaded" value="{}">', priority, task.id, loaded)


class TaskList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        """After a refused save, list the edited rows, whether or not they still match the filters."""
        unsaved = {form.instance.id: form for form in getattr(request, "unsaved_rows", ())}
        if unsaved:
            self.queryset, self.page_num = self.root_queryset.filter(id__in=unsaved), 1
        self.queryset = self.queryset.defer("description", "goal__description", "assignee_agent__instructions")
        super().get_results(request)
        self.result_list = list(self.result_list)
        company_ids = {task.company_id for task in self.result_list}
        menus = {pk: Menu([NOBODY, *assignee_options([pk])]) for pk in company_ids}
        for task in self.result_list:
            add_editors(task, menus[task.company_id], unsaved.get(task.id))


def was_edited(data: QueryDict, prefix: str) -> bool:
    try:
        loaded = json.loads(data.get(f"{prefix}-loaded", ""))
        typed = {name: comparable_value(data.get(f"{prefix}-{name}")) for name in ("assignee", "priority")}
        return any(fingerprint(value) != loaded[name][0] for name, value in typed.items())
    except (ValueError, LookupError, TypeError):
        return True  # its form will say what is wrong


def edited_tasks(tasks: QuerySet[Task], data: QueryDict) -> list[Task]:
    prefixes = [name.removesuffix("-loaded") for name in data if name.endswith("-loaded")]
    return list(tasks.filter(id__in=[prefix for prefix in prefixes if as_uuid(prefix) and was_edited(data, prefix)]))


class Unsaved(Exception):
    def __init__(self, forms: list[RowForm]) -> None:
        self.forms = forms


@in_transaction
def save_rows(actor: Actor, tasks: list[Task], data: QueryDict) -> None:
    """Save all the edited rows, or none of them."""
    lock_companies(tasks)
    forms = [RowForm(data, instance=task, prefix=str(task.id)) for task in tasks]
    for form in forms:
        form.actor = actor
    if [form for form in forms if not form.is_valid()]:
        raise Unsaved(forms)
