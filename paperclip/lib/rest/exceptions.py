"""Turns every API error into a reply of the form `{error, code, details}`."""

import logging
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from rest_framework import exceptions
from rest_framework.response import Response

from paperclip.lib import disk
from paperclip.lib.errors import Refusal

logger = logging.getLogger(__name__)


def error_reply(status: int, code: str, message: str, details: Any = None) -> Response:
    body = {"error": message, "code": code, "details": details or {}}
    if isinstance(details, dict) and "retry" in details:
        body["retry"] = details["retry"]
    return Response(body, status, headers={"WWW-Authenticate": "Bearer"} if status == 401 else None)


def flatten_errors(detail: Any, path: tuple[str | int, ...] = ()) -> Iterator[dict[str, Any]]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from flatten_errors(inner, path if key == "non_field_errors" else (*path, key))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from flatten_errors(inner, path if isinstance(inner, str) else (*path, index))
    else:
        yield {"code": detail.code, "path": path, "message": str(detail)[:300]}


def error_summary(found: list[dict[str, Any]]) -> str:
    return " ".join(f"{'.'.join(map(str, problem['path'])) or 'body'}: {problem['message']}" for problem in found)


def handle_exception(error: Exception, context: Any) -> Response | None:
    if isinstance(error, Refusal):
        return error_reply(error.status, error.code, error.api_message, error.details)
    if isinstance(error, exceptions.ValidationError):
        found = list(flatten_errors(error.detail))[:20]
        return error_reply(400, "validation_error", error_summary(found), found)
    if isinstance(error, exceptions.NotAuthenticated):
        return error_reply(401, "unauthenticated", "Send a token as “Authorization: Bearer <token>”.")
    if isinstance(error, exceptions.APIException):
        return error_reply(error.status_code, error.default_code, str(error.detail))
    is_database_down = isinstance(error, OperationalError | InterfaceError)
    # A full disk can stop PostgreSQL altogether, and then its error does not say why.
    if disk.is_out_of_space(error) or (is_database_down and disk.is_full(settings.DATA_DIR)):
        logger.error("A request failed on a full disk: %s", error)
        return error_reply(507, "disk_full", disk.DISK_FULL)
    if is_database_down:
        logger.error("The database failed a request: %s", error)
        return error_reply(503, "database_unavailable", "The database did not answer. Try again shortly.")
    return None
