from importlib import import_module

from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from agents.api.routing import api

# Importing a module registers its endpoints.
ENDPOINT_MODULES = [
    "agents.api.keys",
    "tasks.api.tasks",
    "tasks.api.changes",
    "tasks.api.comments",
    "tasks.api.heartbeat",
    "tasks.api.materials",
    "tasks.api.activity",
    "paperclip.approvals.api",
    "paperclip.secrets.api",
    "paperclip.skills.api",
    "paperclip.costs.api",
    "paperclip.adapters.api",
    "paperclip.heartbeats.api",
    "paperclip.company.api.companies",
    "paperclip.company.api.agents",
    "paperclip.company.api.goals",
    "paperclip.company.api.projects",
    "paperclip.company.api.budgets",
    "paperclip.company.api.costs",
    "paperclip.company.api.approval_decisions",
    "paperclip.company.api.summary",
    "paperclip.routines.api",
    "paperclip.notifications.api",
    "paperclip.notifications.webhooks.api",
    "paperclip.transfer.api",
    "paperclip.maintenance.api",
]
for module in ENDPOINT_MODULES:
    import_module(module)


@csrf_exempt
def unknown_route(request: HttpRequest) -> JsonResponse:
    message = "There is no such route; /api/docs lists them. None ends in a slash, and a company goes by its id."
    return JsonResponse({"error": message, "code": "not_found", "details": {}}, status=404)


urlpatterns = [
    *api.urls(),
    path("openapi.json", SpectacularJSONAPIView.as_view(), name="openapi"),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="openapi"), name="api-docs"),
    re_path("", unknown_route),
]
