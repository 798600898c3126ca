"""Editing assignee and priority in the list.

Django's `list_editable` builds a form for each row, and matches rows to forms by their place in a list
that agents are changing. Here a row is plain markup, and becomes a form only once it has been edited.
"""

import functools
from collections.abc import Iterable
from typing import Any

from django.contrib.admin.views.main import ChangeList
from django.db.models import QuerySet, prefetch_related_objects
from django.http import HttpRequest, QueryDict
from django.utils.html import format_html

from agents.actor import actor_of
from agents.forms.base import SUCCEEDED, hidden_inputs, is_same_value, version_of
from agents.forms.viewer import BaseViewer
from agents.models import Company
from paperclip.lib.db.locking import in_transaction, lock_company
from paperclip.lib.forms import options_html
from paperclip.lib.text import as_uuid
from tasks.forms.assignees import assignee_menu, current_assignee
from tasks.forms.editing import EditTask
from tasks.models import Priority, Task
from tasks.queries.code_summary import light_branches

EDITABLE = ("assignee", "priority")


class RowForm(EditTask):
    def prepare(self) -> None:
        self.fields = {name: self.fields[name] for name in EDITABLE}
        self.offer("assignee", assignee_menu(self.viewer, self.row))


def viewers_of(request: HttpRequest, tasks: Iterable[Task]) -> dict[Any, BaseViewer]:
    company_ids = sorted({task.company_id for task in tasks})
    return {pk: BaseViewer(request, actor_of(request).get(Company, pk)) for pk in company_ids}


def editor(task: Task, name: str, options: str, version: str) -> str:
    field, label = f"{task.id}-{name}", f"{name.capitalize()} of {task.identifier}"
    select = format_html('<select name="{}" aria-label="{}" autocomplete="off">{}</select>', field, label, options)
    return select + hidden_inputs({f"seen-{field}": version})


class TaskList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        """After a refused save, list the edited rows, whether or not they still match the filters."""
        unsaved = {form.row.id: form for form in getattr(request, "unsaved_rows", ())}
        if unsaved:
            self.queryset, self.page_num = self.root_queryset.filter(id__in=unsaved), 1
        self.queryset = self.queryset.defer("description", "goal__description", "assignee_agent__instructions")
        super().get_results(request)
        self.result_list = list(self.result_list)
        prefetch_related_objects([task for task in self.result_list if task.delivery], light_branches())
        viewers, menus = viewers_of(request, self.result_list), functools.cache(options_html)
        for task in self.result_list:
            form, assignee = unsaved.get(task.id), current_assignee(task)[0]
            chosen = {name: form[name].value() for name in EDITABLE} if form else {}
            task.errors = [error for errors in form.errors.values() for error in errors] if form else []
            options = menus(tuple(assignee_menu(viewers[task.company_id], task)), chosen.get("assignee", assignee))
            task.assignee_editor = editor(task, "assignee", options, version_of(assignee, task.status))
            options = menus(tuple(Priority.choices), chosen.get("priority", task.priority))
            task.priority_editor = editor(task, "priority", options, version_of(task.priority))


def edited_tasks(tasks: QuerySet[Task], data: QueryDict) -> list[Task]:
    edited = (name for name in data if not is_same_value(data[name], str(data.get(f"seen-{name}", ""))))
    return list(tasks.filter(id__in=[pk for name in edited if (pk := as_uuid(name.rpartition("-")[0]))]))


class Unsaved(Exception):
    def __init__(self, forms: list[RowForm]) -> None:
        self.forms = forms


@in_transaction
def save_rows(request: HttpRequest, tasks: list[Task]) -> int:
    """Save all the edited rows or none of them, and return how many have changed."""
    viewers = viewers_of(request, tasks)
    for company_id in viewers:
        lock_company(company_id)
    forms = [RowForm(viewers[task.company_id], task, prefix=str(task.id)) for task in tasks]
    refused = [form for form in forms if not form.submit()]
    vars(request)[SUCCEEDED] = not refused
    if refused:
        raise Unsaved(forms)
    return sum(bool(form.changes) for form in forms)
