import uuid
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet

from agents.api.routing import Call, api
from agents.models import Agent, AgentKey, BoardToken
from agents.queries import find
from agents.serializers import KeyBody, KeySerializer, NewKeySerializer
from agents.services import credentials
from paperclip.lib.rest.serializers import Ok, render


@api.get("agents/<str:ref>/keys", reply=KeySerializer, page=500)
def list_agent_keys(call: Call, ref: str) -> QuerySet[AgentKey]:
    agent = find(call.actor, Agent, ref)
    call.actor.require_admin(agent.company_id, "list keys")
    return agent.keys.order_by("-id")


@api.post("agents/<str:ref>/keys", body=KeyBody, reply=NewKeySerializer, status=201, repeatable=False)
def create_agent_key(call: Call, ref: str) -> dict[str, Any]:
    agent = find(call.actor, Agent, ref)
    key, token = credentials.create_agent_key(actor=call.actor, agent_id=agent.id, **call.body)
    return render(NewKeySerializer, key, token=token)


@api.delete("agents/<str:ref>/keys/<uuid:key_id>", reply=Ok)
def revoke_agent_key(call: Call, ref: str, key_id: uuid.UUID) -> dict[str, bool]:
    credentials.revoke_agent_key(actor=call.actor, agent_id=find(call.actor, Agent, ref).id, key_id=key_id)
    return {"ok": True}


def board_member(call: Call) -> User:
    call.actor.require_board("have Board tokens")
    assert call.actor.user is not None
    return call.actor.user


@api.get("board-api-keys", reply=KeySerializer, page=500)
def list_board_tokens(call: Call) -> QuerySet[BoardToken]:
    return board_member(call).board_tokens.order_by("-id")


@api.post("board-api-keys", body=KeyBody, reply=NewKeySerializer, status=201, repeatable=False)
def create_board_token(call: Call) -> dict[str, Any]:
    key, token = credentials.create_board_token(board_member(call), call.body["name"])
    return render(NewKeySerializer, key, token=token)


@api.delete("board-api-keys/<uuid:key_id>", reply=Ok)
def revoke_board_token(call: Call, key_id: uuid.UUID) -> dict[str, bool]:
    credentials.revoke_board_token(board_member(call), key_id)
    return {"ok": True}
