from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from agents.actor import actor_of, person_name
from agents.admin.base import BoardAdmin
from agents.admin.filters import BY_COMPANY
from agents.models import Member
from paperclip.company.actions.members import RemoveMember, SetRole
from paperclip.company.services.members import set_account_active
from paperclip.lib.admin.cells import badge, time_column
from tasks.models import OPEN, Task
from tasks.queries.links import join_identifiers


@admin.register(Member)
class MemberAdmin(BoardAdmin):
    summary = "The people who run each company."
    add_with = "members"
    buttons = [SetRole, RemoveMember]
    ordering = ["user__username"]
    list_display = ["person", "user", "role", "state", "joined", "company"]
    list_display_links = None
    fields = ["company", "person", "role", "joined"]
    list_select_related = ["company", "user"]
    list_filter = [BY_COMPANY]
    search_fields = ["user__username", "user__first_name", "user__last_name"]

    joined = time_column("created_at", "joined")

    def person(self, member: Member) -> str:
        return person_name(member.user)

    @admin.display(description="account")
    def state(self, row: Member) -> str:
        return badge("active", "Active") if row.user.is_active else badge("cancelled", "Deactivated")


class AccountForm(UserChangeForm[User]):
    def clean_is_active(self) -> bool:
        return self.refuse_unticking_with_open_tasks("is_active", self.instance.tasks.all())

    def clean_is_superuser(self) -> bool:
        """A superuser is on every Board, with or without a membership."""
        return self.refuse_unticking_with_open_tasks(
            "is_superuser", self.instance.tasks.exclude(company__members__user=self.instance)
        )

    def refuse_unticking_with_open_tasks(self, name: str, inaccessible_tasks: QuerySet[Task]) -> bool:
        is_ticked: bool = self.cleaned_data[name]
        is_lost = getattr(self.instance, name) and not is_ticked
        if is_lost and (tasks := list(inaccessible_tasks.filter(status__in=OPEN).only("identifier", "assignee_user"))):
            raise forms.ValidationError(f"This person still has {join_identifiers(tasks)}. Reassign that work first.")
        return is_ticked


admin.site.unregister([Group, User])


@admin.register(User)
class AccountAdmin(auth_admin.UserAdmin[User]):
    """For superusers only. There are no groups or permissions: Board membership decides who sees what."""

    summary = "Accounts on this instance. Superusers only."
    form = AccountForm
    list_display = ["username", "first_name", "last_name", "email", "is_active", "is_superuser"]
    list_filter = ["is_active", "is_superuser"]
    show_facets = admin.ShowFacets.NEVER
    filter_horizontal = ()
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "is_superuser"]}),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        """Make a person's own access read-only, so that nobody locks themselves out."""
        return ["is_active", "is_superuser"] if obj == request.user else []

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if change and "is_active" in form.changed_data:
            set_account_active(obj, obj.is_active)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Users"})

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and actor_of(request).company_ids is None

    def has_view_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return self.has_module_permission(request)

    has_add_permission = has_change_permission = has_view_permission

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return False
