"""Puts a reviewer's remarks on lines of a diff into one comment, which quotes each line."""

from collections.abc import Mapping, Sequence
from typing import Any

from agents.actor import Actor
from paperclip.lib.errors import Invalid
from paperclip.lib.text import BODY_LIMIT, excerpt
from tasks.models import ChangedFile, Task
from tasks.models.branches import short
from tasks.queries.patches import ADDED, NEW, OLD, REMOVED, Line, lines_of, revealed
from tasks.rules.gates import require_seen

LONGEST_QUOTE = 300
SIGNS = {ADDED: "+", REMOVED: "-"}

Remark = Mapping[str, Any]
Place = tuple[str, str, int]


def with_line_comments(task: Task, actor: Actor, comment: str, remarks: Sequence[Remark], commit: str) -> str:
    """Each remark has a `path`, a `line`, a `body`, and a `side` if the line is of the old version."""
    if not (task.has_branch and task.branch.head):
        raise Invalid("no_changes", f"{task.identifier} has no changes to comment on.")
    require_seen(task, actor, commit)
    places = [(remark["path"], remark.get("side", NEW), remark["line"]) for remark in remarks]
    lines = lines_at(task, set(places))
    parts = [comment.strip(), f"On the changes at {short(task.branch.head)}:"]
    for place, remark in zip(places, remarks, strict=True):
        path, side, number = place
        if place not in lines:
            raise Invalid(
                "line_not_in_diff",
                f"The diff of {task.identifier} has no {side} line {number} in “{excerpt(path, 200)}”.",
                path=path,
                line=number,
                side=side,
            )
        parts += [quote(place, lines[place]), remark["body"]]
    if len(text := "\n\n".join(filter(None, parts))) > BODY_LIMIT:
        raise Invalid("too_long", f"Together, the comments are over {BODY_LIMIT:,} characters. Send fewer at a time.")
    return text


def lines_at(task: Task, places: set[Place]) -> dict[Place, Line]:
    files = ChangedFile.objects.filter(branch=task.branch, path__in={path for path, _, _ in places})
    return {
        place: line
        for path, patch in files.values_list("path", "patch")
        for line in lines_of(patch)
        for place in ((path, OLD, line.old), (path, NEW, line.new))
        if place in places
    }


def quote(place: Place, line: Line) -> str:
    """An agent wrote the path and the line. They must not close their quotes, or they could mention other agents."""
    path, side, number = place
    name, text = revealed(path).replace("`", "'"), excerpt(revealed(line.text.removesuffix("\r")), LONGEST_QUOTE)
    version = " of the old version" * (side == OLD)
    return f"`{name}`, line {number}{version}:\n```\n{SIGNS.get(line.kind, ' ')} {text.replace('``', '` ` ')}\n```"
