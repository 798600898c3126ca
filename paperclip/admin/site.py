from typing import Any

from django.contrib import admin
from django.contrib.auth.views import LogoutView, redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, URLResolver, reverse
from django.utils.module_loading import autodiscover_modules

from agents.actor import actor_of
from agents.models import MemberRole

# Models are listed by subject, whichever app they are in. Any other comes last.
SECTIONS = {
    "Work": ["Task", "Goal", "Project", "Check", "Approval", "Question", "Routine", "Trigger"],
    "Materials": ["Label", "Document", "Attachment", "WorkProduct"],
    "Team": ["Agent", "Run", "Cost", "AgentKey", "Skill", "Secret"],
    "Board": ["Activity", "Company", "Member", "Channel", "Webhook", "Delivery", "User"],
}


class BoardSite(admin.AdminSite):
    site_header = site_title = "Paperclip admin"
    index_title = "Admin"
    enable_nav_sidebar = False

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        self.disable_action("delete_selected")
        self.empty_value_display = "\N{EN DASH}"

    def has_permission(self, request: HttpRequest) -> bool:
        """The role on a Board decides: Django's staff flag and permissions play no part."""
        return request.user.is_active and actor_of(request).has_role_anywhere(MemberRole.MEMBER)

    def get_urls(self) -> list[URLResolver | URLPattern]:
        autodiscover_modules("admin")
        # The first would reveal the address of another company's row, and no form uses the second.
        return [url for url in super().get_urls() if getattr(url, "name", "") not in ("view_on_site", "autocomplete")]

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.user.is_authenticated:
            return redirect("admin:index" if self.has_permission(request) else "/")
        return redirect_to_login(request.GET.get("next") or reverse("admin:index"), "/login")

    def logout(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return LogoutView.as_view(next_page="/login")(request)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        models = {model["object_name"]: model for app in apps for model in app["models"]}
        for model in models.values():
            model["summary"] = getattr(self.get_model_admin(model["model"]), "summary", "")
            model["is_current"] = bool(model["admin_url"]) and request.path.startswith(model["admin_url"])
        sections = {title: [models.pop(name) for name in names if name in models] for title, names in SECTIONS.items()}
        sections["More"] = list(models.values())
        return [
            {"name": title, "models": listed, "is_current": any(model["is_current"] for model in listed)}
            for title, listed in sections.items()
            if listed
        ]
