"""Posting one event, signed."""

import asyncio

from paperclip.lib.http_client import JSON_HEADERS, Unreachable, send_request
from paperclip.lib.rest.json import dumps
from paperclip.lib.signing import signed_headers
from paperclip.notifications.models import Delivery
from paperclip.notifications.outbox import Undelivered
from paperclip.secrets.encryption import Unreadable

TIMEOUT_SEC = 10


def post_event(delivery: Delivery) -> None:
    """Each attempt has the same body, and a fresh timestamp and signature. Only the reply's status is read."""
    webhook, notice = delivery.channel, delivery.notice
    if isinstance(webhook.secret, Unreadable):
        raise Undelivered("Its secret was encrypted with another key. Restore that key, or make a new secret.")
    assert notice.event is not None
    body = dumps(notice.event | {"sequence": notice.id})
    names = {"X-Paperclip-Event": notice.kind, "X-Paperclip-Event-Id": str(notice.event["id"])}
    headers = JSON_HEADERS | names | signed_headers(webhook.secret, body)
    try:
        reply = asyncio.run(asyncio.wait_for(send_request("POST", webhook.url, headers, body, limit=0), TIMEOUT_SEC))
    except TimeoutError:
        raise Undelivered(f"The service did not answer within {TIMEOUT_SEC} seconds.") from None
    except Unreachable as failure:
        raise Undelivered(str(failure)) from None
    if reply.problem:
        raise Undelivered(reply.problem)
