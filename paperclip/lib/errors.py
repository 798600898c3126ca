"""Refusals raised by services. The API maps them to statuses; pages and the admin show their message."""

from typing import Any, Self


class Refusal(Exception):
    """The message tells the caller what to do next; `code` and `details` are for programs."""

    status = 400

    def __init__(self, code: str, message: str, /, **details: Any) -> None:
        super().__init__(message)
        self.code, self.message, self.details = code, message, details
        self.api_message = message

    def in_api(self, message: str) -> Self:
        """Word the refusal differently for the API, whose callers need the ids and keys that people never see."""
        self.api_message = message
        return self


class Malformed(Refusal):
    status = 400


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"There is no such {what}. Check the id.")


class Conflict(Refusal):
    """The request conflicts with the current state, as when another agent holds the task."""

    status = 409


class TooLarge(Refusal):
    status = 413


class TooMany(Refusal):
    status = 429


class Invalid(Refusal):
    """The request is well formed, but a rule forbids it."""

    status = 422
