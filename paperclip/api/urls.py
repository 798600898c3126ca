from importlib import import_module

from django.http import HttpRequest, JsonResponse
from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from agents.rest.routing import api

# Importing a module registers its endpoints.
ENDPOINT_MODULES = [
    "agents.api.companies",
    "agents.api.keys",
    "goals.api",
    "tasks.api.tasks",
    "tasks.api.comments",
    "tasks.api.heartbeat",
    "tasks.api.goals",
    "tasks.api.materials",
    "tasks.api.activity",
    "paperclip.staffing.api",
    "paperclip.heartbeats.api",
    "paperclip.adapters.api",
    "paperclip.notifications.api",
    "paperclip.notifications.webhooks.api",
    "paperclip.costs.api",
    "paperclip.approvals.api",
    "paperclip.routines.api",
    "paperclip.secrets.api",
    "paperclip.skills.api",
    "paperclip.transfer.api",
    "paperclip.operations.api",
    "paperclip.api.health",
    "paperclip.api.summary",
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
