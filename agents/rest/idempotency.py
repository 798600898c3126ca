from collections.abc import Callable

import orjson
from rest_framework.request import Request
from rest_framework.response import Response

from agents.actor import Actor
from agents.credentials import hash_token
from agents.db.locking import advisory_lock, in_transaction
from agents.models import IdempotentReply
from agents.rest.json import dumps


def idempotency_key(request: Request) -> str | None:
    body = request.data if isinstance(request.data, dict) else {}
    key = request.headers.get("Idempotency-Key") or body.get("idempotencyKey") or body.get("clientRequestId")
    return str(key) if key else None


@in_transaction
def create_once(request: Request, actor: Actor, key: str, create: Callable[[], Response]) -> Response:
    """The reply is stored in the transaction that creates, so there is never one without the other."""
    key_hash = hash_token(f"{actor.agent_id or actor.user_id} {request.path} {key}")
    advisory_lock(key_hash)
    if first := IdempotentReply.objects.filter(key_hash=key_hash).first():
        marks = {"deduplicated": True, "deduplicationReason": "idempotency_key"}
        return Response(orjson.loads(first.body) | marks)
    reply = create()
    IdempotentReply.objects.create(key_hash=key_hash, body=dumps(reply.data))
    return reply
