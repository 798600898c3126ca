"""The router on which every endpoint is declared.

It adds what depends on the caller: the actor, the limit on writes, and creates that are safe to repeat.
"""

from collections.abc import Callable
from typing import Any

import orjson
from django.http import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from agents.actor import Actor
from agents.models import Agent, IdempotentReply
from agents.queries import find
from agents.services.credentials import hash_token
from paperclip.lib.db.locking import advisory_lock, in_transaction
from paperclip.lib.errors import Unauthenticated
from paperclip.lib.rate_limits import AGENT_WRITES
from paperclip.lib.rest import routing
from paperclip.lib.rest.json import dumps

COMPANY = "companies/<uuid:company_id>"
AGENT = "agents/<str:ref>"


class Call(routing.Call):
    @property
    def actor(self) -> Actor:
        """Raises on a public endpoint, which has no actor, so that it cannot call a service by mistake."""
        actor = self.request.auth
        if not isinstance(actor, Actor):
            raise Unauthenticated("unauthenticated", "This call needs credentials.")
        return actor


class Endpoint(routing.Endpoint):
    call_class = Call

    def respond(self, request: Request, **path_parts: Any) -> HttpResponseBase:
        if self.method != "get" and isinstance(request.auth, Actor) and request.auth.agent:
            AGENT_WRITES.count_call(request.auth.agent.id)
        return super().respond(request, **path_parts)

    def handle(self, call: Call, path_parts: dict[str, Any]) -> HttpResponseBase:
        if self.status == 201 and self.repeatable and (key := idempotency_key(call.request)):
            return create_once(
                call.request, call.actor, key, lambda: self.present(call, self.handler(call, **path_parts))
            )
        return super().handle(call, path_parts)


api = routing.Router(Endpoint)


def idempotency_key(request: Request) -> str | None:
    body = request.data if isinstance(request.data, dict) else {}
    key = request.headers.get("Idempotency-Key") or body.get("idempotencyKey") or body.get("clientRequestId")
    return str(key) if key else None


@in_transaction
def create_once(request: Request, actor: Actor, key: str, create: Callable[[], Response]) -> Response:
    """Create the row, or return the first reply for this key. The row and the reply are stored in one transaction."""
    key_hash = hash_token(f"{actor.agent_id or actor.user_id} {request.path} {key}")
    advisory_lock(key_hash)
    if first := IdempotentReply.objects.filter(key_hash=key_hash).first():
        marks = {"deduplicated": True, "deduplicationReason": "idempotency_key"}
        return Response(orjson.loads(first.body) | marks)
    reply = create()
    IdempotentReply.objects.create(key_hash=key_hash, body=dumps(reply.data))
    return reply


def named_agent(call: Call, ref: str) -> Agent:
    return find(call.actor, Agent, ref, **call.query)
