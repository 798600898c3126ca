import hmac
from importlib.metadata import version

from django.conf import settings
from django.http import HttpResponse
from rest_framework import serializers
from rest_framework.response import Response

from agents.api.routing import Call, api
from paperclip.lib.errors import Unauthenticated
from paperclip.lib.rest.serializers import ApiSerializer
from paperclip.maintenance.health import check_health
from paperclip.maintenance.metrics import exposition

VERSION = version("paperclip-control-plane")


@api.get("metrics", public=True)
def get_metrics(call: Call) -> HttpResponse:
    """Metrics in Prometheus's text format. The bearer token is PAPERCLIP_METRICS_TOKEN, which is valid only here."""
    given = call.request.headers.get("Authorization", "")
    if not (
        settings.METRICS_TOKEN and hmac.compare_digest(given.encode(), f"Bearer {settings.METRICS_TOKEN}".encode())
    ):
        raise Unauthenticated("invalid_token", "Set PAPERCLIP_METRICS_TOKEN on the server, and send it as the token.")

    return HttpResponse(exposition(), content_type="text/plain; version=0.0.4; charset=utf-8")


class Health(ApiSerializer):
    status = serializers.ChoiceField(["ok", "starting", "degraded", "unavailable"])
    version = serializers.CharField()
    checks = serializers.DictField(child=serializers.BooleanField())
    problems = serializers.ListField(child=serializers.CharField())


@api.get("health", reply=Health, public=True)
def get_health(call: Call) -> Response:
    """`starting` until beat and a worker have completed a tick; `degraded` with a full disk or an outdated worker;
    503 without the database or the broker, or where this server is older or newer than the database."""
    now = check_health()
    body = {"status": now.status, "version": VERSION, "checks": now.checks, "problems": list(now.problems.values())}
    return Response(body, 503 if now.status == "unavailable" else 200)
