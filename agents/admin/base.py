"""The base class of every model's admin."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.contrib.admin.widgets import AdminTextareaWidget, RelatedFieldWidgetWrapper
from django.db import models
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import capfirst

from agents.actor import actor_of
from agents.admin.actions import RowActionAdmin
from agents.admin.forms import ServiceForm
from agents.models import Company
from paperclip.lib.admin.cells import badge, list_url, time_column
from paperclip.lib.admin.paginators import IdsFirstPaginator
from paperclip.lib.text import fold


class BoardAdmin(RowActionAdmin):
    """Shows only a member's companies, and writes only through a `ServiceForm` or a `RowAction`. It deletes nothing."""

    summary = ""
    company_column = "company_id"
    # Lookups that the URL may use besides the filters. Others are refused, because they could reveal a secret.
    linked_lookups: tuple[str, ...] = ()

    list_per_page = list_max_show_all = 50
    paginator = IdsFirstPaginator
    show_full_result_count = False
    view_on_site = False  # see `links`
    show_facets = admin.ShowFacets.NEVER
    formfield_overrides = {models.TextField: {"widget": AdminTextareaWidget({"rows": 5})}}

    created = time_column("created_at", "created")

    @admin.display(description="status", ordering="status")
    def state(self, row: Any) -> str:
        return badge(row.status, row.get_status_display())

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = actor_of(request).scope(super().get_queryset(request), self.company_column)
        related = self.list_select_related
        return rows.select_related(*related) if isinstance(related, list) else rows

    def get_list_display(self, request: HttpRequest) -> Any:
        """Show the company column only to people who can see several companies."""
        company_ids = actor_of(request).company_ids
        several = Company.objects.count() > 1 if company_ids is None else len(company_ids) > 1
        return [column for column in self.list_display if column != "company" or several]

    def lookup_allowed(self, lookup: str, value: Any, request: HttpRequest | None = None) -> bool:
        return lookup in {*self.linked_lookups, *(getattr(one, "parameter_name", "") for one in self.list_filter)}

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        """Ignores case and accents. These tables are small enough to read whole."""
        if not (words := fold(search_term).split()) or not self.search_fields:
            return queryset, False
        texts = {pk: fold(" ".join(values)) for pk, *values in queryset.values_list("pk", *self.search_fields)}
        return queryset.filter(pk__in=[pk for pk, text in texts.items() if all(word in text for word in words)]), False

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.admin_site.has_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return hasattr(self.form, "create_service") and self.has_module_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return hasattr(self.form, "update_service") and self.has_module_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        """Leave the read-only fields out of the form for a new row, because they have no values yet."""
        absent = () if obj else self.readonly_fields
        trimmed = [
            (title, {**options, "fields": [name for name in options["fields"] if name not in absent]})
            for title, options in super().get_fieldsets(request, obj)
        ]
        return [(title, options) for title, options in trimmed if options["fields"]]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*self.readonly_fields, "company"] if obj else self.readonly_fields

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)  # a new class for each request
        if issubclass(form, ServiceForm):
            form.actor = actor_of(request)
        return form

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            field.widget = field.widget.widget  # without the buttons that open pop-ups
        return field

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        rows = self.admin_site.get_model_admin(db_field.related_model).get_queryset(request)
        if db_field.related_model is Company and len(companies := rows[:2]) == 1:
            kwargs["initial"] = companies[0].pk
        return super().formfield_for_foreignkey(db_field, request, queryset=rows.all(), **kwargs)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """The form has already saved, through its service."""

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        """Do nothing, because services record the history."""

    log_change = log_addition

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        if (row := self.get_object(request, unquote(object_id))) is None:
            raise Http404
        return redirect(history_url(row))

    def links(self, row: Any) -> dict[str, str]:
        """Return the labels and URLs of the links at the top of a row's page."""
        dashboard = {"Open in dashboard": row.get_absolute_url()} if hasattr(row, "get_absolute_url") else {}
        return dashboard | ({"History": history_url(row)} if hasattr(self.form, "update_service") else {})

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if row := context["original"]:
            row_actions = [
                row_action for row_action in self.row_actions if row_action.on_page and row_action.applies(row)
            ]
            context |= {"title": str(row), "subtitle": None, "links": self.links(row), "row_actions": row_actions}
        context["show_save_and_add_another"] = row is None
        return super().render_change_form(request, context, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = {"title": capfirst(self.opts.verbose_name_plural)}
        return super().changelist_view(request, title | (extra_context or {}))


def history_url(row: Any) -> str:
    return list_url("agents_activity", entity_id=row.pk)
