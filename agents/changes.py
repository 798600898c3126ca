"""Puts the changes in a history entry into words, with names in place of ids. The pages and the admin share this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.utils.text import camel_case_to_spaces

from agents.actor import person_name
from agents.models import Activity
from paperclip.lib.money import dollars
from paperclip.lib.text import excerpt

# The history is about every layer, so models are given by their labels. Each has a column that names its rows.
AGENT, GOAL, PROJECT = ("agents.Agent", "name"), ("goals.Goal", "title"), ("goals.Project", "name")
TASK, LABEL, PERSON = ("tasks.Task", "identifier"), ("tasks.Label", "name"), ("auth.User", "")
# The history never changes, and entries that release 1 wrote have the second of these keys.
OFFER_KEYS = ("offeredToAgentIds", "offeredToIds")
ASSIGNMENT_KEYS = ("assigneeAgentId", "assigneeUserId", *OFFER_KEYS)
REFERENCES = {
    **dict.fromkeys(("assigneeAgentId", *OFFER_KEYS, "reportsToId", "ownerAgentId", "leadAgentId"), AGENT),
    **dict.fromkeys(("goalId", "goalIds"), GOAL),
    **dict.fromkeys(("parentId", "parentTaskId", "added", "removed"), TASK),
    "assigneeUserId": PERSON,
    "projectId": PROJECT,
    "labelIds": LABEL,
}
FIELD_NAMES = {
    "description": "brief",
    "labelIds": "labels",
    "goalIds": "goals",
    "executionPolicy": "review policy",
    "reportsToId": "manager",
    "ownerAgentId": "owner",
    "leadAgentId": "lead",
    "adapterConfig": "settings",
    "workspacePath": "working directory",
    "workspaceRef": "target branch",
    "repoUrl": "repository URL",
    "copyFiles": "files to copy",
    "setupCommand": "set-up command",
    "privateValues": "variables or token",
    "escalateAfterSec": "time before escalation",
    "budgetMonthlyMicros": "monthly budget",
    "budgetMonthlyTokens": "monthly token limit",
    "runCapMicros": "cap per run",
}
CHOICE_KEYS = {"status", "priority", "role", "level", "concurrencyPolicy", "catchUpPolicy", "adapterType"}
ASSIGNEE, NOBODY = "assignee", "nobody"
LONGEST_VALUE = 60


@dataclass(frozen=True)
class Change:
    """`old` and `new` are empty if the values are private, or too long for a sentence."""

    field: str
    old: str = ""
    new: str = ""

    @property
    def from_and_to(self) -> str:
        return f" from {self.old} to {self.new}" if self.old != self.new else ""


def changes_in(entry: Activity) -> list[Change]:
    """Return the entry's changes. The fields of an assignment make one change, which comes first."""
    changes = entry.details.get("changes", {})
    found = [change_of(entry, key, sides) for key, sides in changes.items() if key not in ASSIGNMENT_KEYS]
    if changes.keys() & set(ASSIGNMENT_KEYS):
        found.insert(0, Change(ASSIGNEE, assignee_in(entry, "from"), assignee_in(entry, "to")))
    return found


def assignee_in(entry: Activity, side: str) -> str:
    values = (entry.details["changes"].get(key, {}).get(side) for key in ASSIGNMENT_KEYS)
    return names_of(entry, next(filter(None, values), None)) or NOBODY


def change_of(entry: Activity, key: str, sides: dict[str, Any]) -> Change:
    field = FIELD_NAMES.get(key) or camel_case_to_spaces(key.removesuffix("Id").removesuffix("Sec"))
    values = [sides.get("from"), sides.get("to")]
    if not sides or any(isinstance(item, dict) for value in values for item in as_list(value)):
        return Change(field)
    return Change(field, *(value_in_words(entry, key, value) for value in values))


def value_in_words(entry: Activity, key: str, value: Any) -> str:
    if key in REFERENCES:
        return names_of(entry, value) or (NOBODY if REFERENCES[key] == AGENT else "none")
    if isinstance(value, bool):
        return "on" if value else "off"
    if value in (None, "", []) or (value == 0 and key.endswith(("Micros", "Tokens"))):
        return "none"
    if isinstance(value, int):
        return dollars(value) if key.endswith("Micros") else f"{value:,}" + " s" * key.endswith("Sec")
    text = excerpt(", ".join(map(str, as_list(value))), LONGEST_VALUE)
    if key.endswith(("At", "Date")):
        return text.partition("T")[0]
    return text.replace("_", " ") if key in CHOICE_KEYS else f"“{text}”"


def blocker_changes_in(entry: Activity) -> str:
    """Return words such as “added ACME-2; removed ACME-3”."""
    return "; ".join(f"{key} {names_of(entry, ids)}" for key in ("added", "removed") if (ids := entry.details.get(key)))


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def with_names(entries: Iterable[Activity]) -> list[Activity]:
    """Look up the names for a whole list at once, so that its entries need no queries of their own."""
    rows = list(entries)
    names = look_up_names(rows)
    for entry in rows:
        entry.names = names
    return rows


def names_of(entry: Activity, ids: Any) -> str:
    """Name one id or several."""
    names = look_up_names([entry]) if entry.names is None else entry.names
    return ", ".join(names.get(str(pk), "one that is gone") for pk in as_list(ids))


def references_in(entry: Activity) -> Iterator[tuple[tuple[str, str], Any]]:
    values = [(key, value) for key, sides in entry.details.get("changes", {}).items() for value in sides.values()]
    if entry.action == "issue.blockers_changed":
        values += entry.details.items()
    for key, value in values:
        kind = GOAL if (entry.entity_type, key) == ("goal", "parentId") else REFERENCES.get(key)
        if kind:
            yield from ((kind, pk) for pk in as_list(value))


def look_up_names(entries: Sequence[Activity]) -> dict[str, str]:
    """Return the names by id, in one query for people and one for everything else."""
    wanted: dict[tuple[str, str], set[Any]] = defaultdict(set)
    for entry in entries:
        for kind, pk in references_in(entry):
            wanted[kind].add(pk)
    names = {str(user.id): person_name(user) for user in User.objects.filter(id__in=wanted.pop(PERSON, ()))}
    queries = [
        apps.get_model(model).objects.filter(id__in=ids).values_list("id", column)
        for (model, column), ids in wanted.items()
    ]
    rows = queries[0].union(*queries[1:], all=True) if queries[1:] else queries[0] if queries else ()
    return names | {str(pk): excerpt(name, LONGEST_VALUE) for pk, name in rows}
