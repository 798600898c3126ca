"""The base class of every model's admin."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminReadonlyField
from django.contrib.admin.templatetags.admin_urls import add_preserved_filters
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.forms import modelform_factory
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import capfirst

from agents.actor import actor_of
from agents.admin.actions import ButtonAdmin
from agents.forms.base import EditForm
from agents.forms.viewer import BaseViewer
from agents.models import Company, MemberRole
from paperclip.lib.admin.cells import badge, list_url, time_column
from paperclip.lib.admin.paginators import IdsFirstPaginator
from paperclip.lib.text import fold


class Fact(AdminReadonlyField):
    """A read-only value on a row's page. A related row is a link only for those who may open it."""

    is_linked = True

    def get_admin_url(self, remote_field: Any, remote_obj: Any) -> str:
        return super().get_admin_url(remote_field, remote_obj) if self.is_linked else str(remote_obj)


class BoardAdmin(ButtonAdmin):
    """Shows the companies in which a person has `least_role`. It writes only through an `EditForm` or an `Action`."""

    summary = ""
    least_role = MemberRole.ADMIN
    # A row is added or edited with these forms, or else on the dashboard's page with this route's name.
    add_with: type[EditForm] | str | None = None
    edit_with: type[EditForm] | str | None = None
    row_template = "admin/row.html"
    company_column = "company_id"
    # Lookups that the URL may use besides the filters. Others are refused, because they could reveal a secret.
    linked_lookups: tuple[str, ...] = ()

    list_per_page = list_max_show_all = 50
    paginator = IdsFirstPaginator
    show_full_result_count = False
    view_on_site = False  # see `links`
    show_facets = admin.ShowFacets.NEVER

    created = time_column("created_at", "created")

    @admin.display(description="status", ordering="status")
    def state(self, row: Any) -> str:
        return badge(row.status, row.get_status_display())

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = actor_of(request).needing(self.least_role).scope(super().get_queryset(request), self.company_column)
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
        return request.user.is_active and actor_of(request).has_role_anywhere(self.least_role)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.add_with is not None and self.has_module_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Django itself changes nothing. See `change_view`."""
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """The company is chosen first, so that the form can offer only what is in it."""
        if self.add_with is None or not self.has_add_permission(request):
            raise PermissionDenied
        companies = list(actor_of(request).needing(self.least_role).scope(Company.objects.order_by("name"), "id"))
        chosen = [company for company in companies if str(company.id) == request.GET.get("company")] or companies
        if len(chosen) != 1:
            return self.page(request, "admin/choose_company.html", f"Add {self.opts.verbose_name}", companies=companies)
        viewer = BaseViewer(request, chosen[0])
        if isinstance(self.add_with, str):
            return redirect(viewer.url(self.add_with))
        return self.form_page(request, f"Add {self.opts.verbose_name}", self.add_with(viewer))

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        has_form = isinstance(self.edit_with, type)
        if not self.has_view_permission(request) or (request.method == "POST" and not has_form):
            raise PermissionDenied
        if (row := self.get_object(request, unquote(object_id))) is None:
            raise Http404
        viewer, kinds = self.viewer(request, row), (*self.page_buttons, *self.buttons)
        holder: Any = modelform_factory(self.model, fields=[])(instance=row)
        names: Any = self.fields or ()
        facts = [Fact(holder, name, False, self) for name in names]
        for fact in facts:
            fact.is_linked = viewer.is_admin
        return self.form_page(
            request,
            str(row),
            self.edit_with(viewer, row) if isinstance(self.edit_with, type) else None,
            original=row,
            facts=facts,
            buttons=[(kind.name, kind.label, kind.is_drastic) for kind in kinds if kind.is_offered(viewer, row)],
            links=self.links(row),
            **self.more_context(row),
        )

    def more_context(self, row: Any) -> dict[str, Any]:
        return {}

    def form_page(self, request: HttpRequest, title: str, form: EditForm | None, **context: Any) -> HttpResponse:
        filters: Any = {"opts": self.opts, "preserved_filters": self.get_preserved_filters(request)}
        listing = add_preserved_filters(filters, self.url("changelist"))
        if form is not None and form.submit():
            messages.success(request, form.outcome)
            return redirect(request.get_full_path() if "_continue" in request.POST else listing)
        return self.page(request, self.row_template, title, form=form, listing=listing, **context)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        if (row := self.get_object(request, unquote(object_id))) is None:
            raise Http404
        return redirect(history_url(row))

    def links(self, row: Any) -> dict[str, str]:
        """Return the labels and URLs of the links at the top of a row's page."""
        links = {"Open in dashboard": row.get_absolute_url()} if hasattr(row, "get_absolute_url") else {}
        if isinstance(self.edit_with, str):
            arguments = [row.task_prefix] if isinstance(row, Company) else [row.company.task_prefix, row.pk]
            links["Edit"] = reverse(self.edit_with, args=arguments)
        return links | ({"History": history_url(row)} if self.edit_with else {})

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = {"title": capfirst(self.opts.verbose_name_plural)}
        return super().changelist_view(request, title | (extra_context or {}))


def history_url(row: Any) -> str:
    return list_url("agents_activity", entity_id=row.pk)
