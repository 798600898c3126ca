"""Writes the history, and notices to the Board."""

from collections.abc import Collection
from typing import Any

from agents.actor import Actor
from agents.models import Activity, Notice
from paperclip.lib.db.models import Entity, Record
from paperclip.lib.db.writing import insert
from paperclip.lib.text import camel, excerpt


def record(actor: Actor, action: str, entity: Record, **columns: Any) -> None:
    """Add to the history. The action starts with the entity's type, as in `agent.paused`."""
    insert(history_entry(actor, action, entity, **columns))


def history_entry(
    actor: Actor, action: str, entity: Record, *, name: str = "", note: str = "", **columns: Any
) -> Activity:
    return Activity(
        **actor.authorship,
        company_id=entity.company_id,  # type: ignore[attr-defined]
        actor_name=actor.name,
        action=action,
        entity_type=action.partition(".")[0],
        entity_id=entity.id,
        entity_name=excerpt(name or str(entity), 200),
        note=excerpt(note),
        **columns,
    )


def describe_changes(entity: Entity, shown: Collection[str], hidden: Collection[str] = ()) -> dict[str, Any]:
    """Return the unsaved changes as `{field: {from, to}}`. A `hidden` field is named without its values."""
    return {
        camel(name): {"from": old, "to": new} if name in shown else {}
        for name, (old, new) in entity.changes().items()
        if name in shown or name in hidden
    }


def save_and_record(
    actor: Actor, action: str, entity: Entity, shown: Collection[str], hidden: Collection[str] = (), note: str = ""
) -> None:
    changes = describe_changes(entity, shown, hidden)
    entity.save_changes()
    if changes:
        record(actor, action, entity, note=note, details={"changes": changes})


def notify_board(about: Any, kind: str, title: str, body: str = "") -> None:
    """Put a message in the outbox, with a link to the page of the row that it is `about`."""
    Notice.objects.create(
        company_id=about.company_id,
        kind=kind,
        title=title,
        body=excerpt(body, 2000),
        path=about.get_absolute_url(),
    )
