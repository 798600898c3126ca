import hmac

from django.conf import settings
from django.http import HttpResponse

from agents.errors import Unauthenticated
from agents.rest.routing import Call, api


@api.get("metrics", public=True)
def get_metrics(call: Call) -> HttpResponse:
    """In Prometheus's text format. Its bearer token is PAPERCLIP_METRICS_TOKEN, which opens nothing else."""
    given = call.request.headers.get("Authorization", "")
    if not (
        settings.METRICS_TOKEN and hmac.compare_digest(given.encode(), f"Bearer {settings.METRICS_TOKEN}".encode())
    ):
        raise Unauthenticated("invalid_token", "Set PAPERCLIP_METRICS_TOKEN on the server, and send it as the token.")
    from paperclip.operations.metrics import exposition

    return HttpResponse(exposition(), content_type="text/plain; version=0.0.4; charset=utf-8")
