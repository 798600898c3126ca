from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from agents.actor import Actor
from agents.services.credentials import authenticate
from paperclip.lib.errors import Malformed, Unauthenticated
from paperclip.lib.text import as_uuid


class BearerAuthentication(BaseAuthentication):
    """Puts the `Actor` in `request.auth`. A bad token never falls back to the cookie."""

    def authenticate(self, request: Request) -> tuple[Any, Actor] | None:
        header = request.META.get("HTTP_AUTHORIZATION")
        if header is None:
            return None
        scheme, _, token = header.partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated("invalid_token", "Send the token as “Authorization: Bearer <token>”.")
        named_run = request.META.get("HTTP_X_PAPERCLIP_RUN_ID")
        run_id = as_uuid(named_run) if named_run else None
        if named_run and run_id is None:
            raise Malformed("malformed_run_id", "X-Paperclip-Run-Id must be the id of a run.")
        actor = authenticate(token.strip(), run_id)
        return actor.user, actor


class BoardSessionAuthentication(SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Actor] | None:
        signed_in = super().authenticate(request)
        return (signed_in[0], Actor(user=signed_in[0])) if signed_in else None


class HasActor(BasePermission):
    """Requires only that the caller is authenticated. The services decide what an actor may do."""

    def has_permission(self, request: Request, view: Any) -> bool:
        return request.auth is not None


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class CookieScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BoardSessionAuthentication
    name = "cookie"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "apiKey", "in": "cookie", "name": "sessionid"}
