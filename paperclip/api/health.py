from importlib.metadata import version

from django.db import DatabaseError, connection
from redis import RedisError
from rest_framework import serializers
from rest_framework.response import Response

from agents.rest.routing import Call, api
from agents.rest.serializers import Wire
from paperclip.heartbeats.scheduler import has_pulse

VERSION = version("paperclip-control-plane")


class Health(Wire):
    status = serializers.ChoiceField(["ok", "starting", "unavailable"])
    version = serializers.CharField()
    checks = serializers.DictField(child=serializers.BooleanField())


def database_answers() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return False
    return True


@api.get("health", reply=Health, public=True)
def get_health(call: Call) -> Response:
    """`starting` until beat and a worker have completed a tick; 503 without the database or the broker."""
    checks = {"database": database_answers(), "broker": True, "scheduler": False}
    try:
        checks["scheduler"] = has_pulse()
    except RedisError:
        checks["broker"] = False
    reachable = checks["database"] and checks["broker"]
    status = "unavailable" if not reachable else "ok" if checks["scheduler"] else "starting"
    return Response({"status": status, "version": VERSION, "checks": checks}, 200 if reachable else 503)
