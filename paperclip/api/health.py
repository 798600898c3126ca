from importlib.metadata import version

from rest_framework import serializers
from rest_framework.response import Response

from agents.rest.routing import Call, api
from agents.rest.serializers import Wire
from paperclip.operations.status import condition

VERSION = version("paperclip-control-plane")


class Health(Wire):
    status = serializers.ChoiceField(["ok", "starting", "degraded", "unavailable"])
    version = serializers.CharField()
    checks = serializers.DictField(child=serializers.BooleanField())
    problems = serializers.ListField(child=serializers.CharField())


@api.get("health", reply=Health, public=True)
def get_health(call: Call) -> Response:
    """`starting` until beat and a worker have completed a tick; `degraded` with a full disk or an outdated worker;
    503 without the database or the broker, or where this server is older or newer than the database."""
    now = condition()
    body = {"status": now.status, "version": VERSION, "checks": now.checks, "problems": list(now.problems.values())}
    return Response(body, 503 if now.status == "unavailable" else 200)
