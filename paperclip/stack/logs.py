"""The server's own log: text or JSON lines, with credentials taken out of both."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from typing import Any

from paperclip.stack.variables import choice

HIDDEN = "[hidden]"
SECRET_VARIABLES = ("PAPERCLIP_SECRET_KEY", "PAPERCLIP_ENCRYPTION_KEY", "PAPERCLIP_METRICS_TOKEN")
SHORTEST_SECRET = 8
# In each pattern, the part of the match after the first group is hidden.
CREDENTIALS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # A webhook keeps its token in the path or the query, and a notification URL even in the host.
        r"(\b(?:https?|postgres(?:ql)?|rediss?)://)[^\s/]*(?=@)",
        r"(\bhttps?://[^\s/?]*[/?])[^\s\"']+",
        r"((?<!http)(?<!https)(?<!postgres)(?<!postgresql)(?<!redis)(?<!rediss)://)[^\s\"']+",
        r"(/login/|/routine-triggers/public/)[\w-]+",
        r"(\bBearer +|password=)[^\s\"'&]+",
        # Every token that Paperclip makes.
        r"()[0-9a-f]{48,}",
        # PostgreSQL quotes the whole row that broke a constraint.
        r"(Failing row contains ).*",
    )
]


def scrub(text: str) -> str:
    for name in SECRET_VARIABLES:
        if len(value := os.environ.get(name, "")) >= SHORTEST_SECRET:
            text = text.replace(value, HIDDEN)
    for pattern in CREDENTIALS:
        text = pattern.sub(rf"\g<1>{HIDDEN}", text)
    return text


def is_json() -> bool:
    return choice("PAPERCLIP_LOG_FORMAT", "text", "json") == "json"


def json_line(level: str, logger: str, message: str, **more: object) -> str:
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    return json.dumps({"time": time, "level": level, "logger": logger, "pid": os.getpid(), "message": message, **more})


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        return scrub(super().format(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        more: dict[str, object] = {}
        if status := getattr(record, "status_code", None):
            more["status"] = status
        if record.exc_info:
            more["exception"] = scrub(self.formatException(record.exc_info))
        return json_line(record.levelname, record.name, scrub(record.getMessage()), **more)


def configuration() -> dict[str, Any]:
    level = choice("PAPERCLIP_LOG_LEVEL", "WARNING", "DEBUG", "INFO", "ERROR", "CRITICAL")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"scrubbed": {"()": JsonFormatter if is_json() else TextFormatter}},
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "scrubbed"}},
        "root": {"handlers": ["console"], "level": level},
        "loggers": {
            "django": {"handlers": []},
            "django.server": {"handlers": [], "propagate": True},
            # A 409 is an ordinary answer here, not a warning.
            "django.request": {"level": "ERROR"},
            # Below WARNING, these libraries log requests with their URLs, headers and bodies.
            **{name: {"level": "WARNING"} for name in ("apprise", "botocore", "httpcore", "httpx", "urllib3")},
        },
    }
