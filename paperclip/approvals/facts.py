"""An approval's payload, which can be any JSON, as labelled lines for a person."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from paperclip.approvals.models import Approval, ApprovalType

DEEPEST, MAX_FACTS = 3, 100
# PostgreSQL does not keep the order of keys, so these are put first.
LEADING = ("summary", "reason", "description", "plan", "recommendedAction")
# These keys are left out, because the title and the subject already show them.
REDUNDANT_KEYS: dict[str, tuple[str, ...]] = {
    ApprovalType.HIRE: ("agentId", "name", "role"),
    ApprovalType.SPENDING: ("amount", "scopeId", "scopeType"),
}


@dataclass
class Fact:
    label: str
    text: str  # Markdown, unless it is JSON
    is_json: bool = False


def facts_of(approval: Approval) -> list[Fact]:
    known = REDUNDANT_KEYS.get(approval.type, ()) if approval.subject_id else ()
    payload = {key: value for key, value in approval.payload.items() if key not in known and value != approval.title}
    payload = {key: payload[key] for key in LEADING if key in payload} | payload
    facts = list(islice(flattened(payload, []), MAX_FACTS + 1))
    return facts if len(facts) <= MAX_FACTS else [as_json("Details", payload)]


def flattened(value: Any, path: list[str]) -> Iterator[Fact]:
    label = " · ".join(path)
    if value in (None, "", [], {}):
        return
    if isinstance(value, bool):
        yield Fact(label, "Yes" if value else "No")
    elif not isinstance(value, dict | list):
        yield Fact(label, str(value))
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        yield Fact(label, "\n".join(f"- {item}" for item in value))
    elif len(path) == DEEPEST:
        yield as_json(label, value)
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from flattened(item, [*path, in_words(str(key))])


def as_json(label: str, value: Any) -> Fact:
    return Fact(label, json.dumps(value, ensure_ascii=False), is_json=True)


def in_words(key: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|_", " ", key).capitalize()
