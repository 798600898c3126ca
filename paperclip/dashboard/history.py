"""History rows as sentences, and a task's timeline."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Q

from agents.actor import person_name
from agents.changes import (
    ASSIGNEE,
    ASSIGNMENT_KEYS,
    NOBODY,
    OFFER_KEYS,
    Change,
    blocker_changes_in,
    changes_in,
    with_names,
)
from agents.models import Activity, Agent
from paperclip.approvals.models import Question, QuestionStatus
from paperclip.dashboard.viewer import Viewer
from tasks.models import Comment, Delivery, Status, Task
from tasks.models.branches import short

# In each phrase, {} stands for the entity that the entry is about.
PHRASES = {
    "issue.checked_out": "started {}",
    "issue.comment_added": "commented on {}",
    "issue.breaker_tripped": "stopped the agents on {}",
    "issue.checkout_bypass_refused": "tried to start {} without a checkout",
    "issue.stage_approved": "approved a review stage of {}",
    "issue.delivery_retried": "had Paperclip try {} again",
    "issue.question_asked": "asked the Board a question on {}",
    "issue.question_withdrawn": "withdrew a question on {}",
    "issue.document_created": "added a document to {}",
    "issue.document_updated": "revised a document of {}",
    "issue.document_removed": "removed a document from {}",
    "issue.attachment_added": "attached a file to {}",
    "issue.attachment_removed": "removed a file from {}",
    "issue.work_product_added": "added a work product to {}",
    "agent.created": "hired {}",
    "agent.woken": "woke {}",
    "agent.rate_limited": "met a provider's limit for {}",
    "agent.cool_down_ended": "ended the cool-down of {}",
    **{f"{scope}.budget_warning": "warned that {} is near its budget" for scope in ("company", "agent", "project")},
    **{f"{scope}.budget_stop": "stopped {} at its budget" for scope in ("company", "agent", "project")},
    "agent.key_created": "made a key for {}",
    "agent.key_revoked": "revoked a key of {}",
    "approval.created": "asked the Board: {}",
    "approval.comment_added": "commented on {}",
    "approval.revision_requested": "asked for a revision of {}",
    "approval.linked": "made a task wait on {}",
    "approval.unlinked": "stopped a task waiting on {}",
    "routine.created": "set up the routine {}",
    "routine.trigger_created": "added a trigger to {}",
    "routine.trigger_updated": "changed a trigger of {}",
    "routine.trigger_removed": "removed a trigger from {}",
    "routine.secret_rotated": "made a new webhook secret for {}",
    "label.created": "made the label {}",
    "company.imported": "imported {}",
    "company.exported": "exported {}",
    "company.tasks_imported": "imported tasks into {}",
    "company.member_added": "added a Board member to {}",
    "company.member_removed": "removed a Board member from {}",
    "company.member_role_changed": "changed a Board member's role in {}",
    "company.member_invited_again": "made a new invitation to {}",
}
MOVES = {
    Status.IN_PROGRESS: "started {}",
    Status.DONE: "finished {}",
    Status.BLOCKED: "blocked {}",
    Status.CANCELLED: "cancelled {}",
    Status.IN_REVIEW: "sent {} for review",
    Status.BACKLOG: "moved {} to the backlog",
}
# These are about one commit. They end with its id.
CODE_PHRASES = {
    "issue.stage_approved": "approved {} at",
    "issue.check_waived": "waived the check of {} at",
    "issue.landed": "landed {} as",
}
ENDINGS: dict[str, str] = {Delivery.UNCHANGED: " (no code changed)", Delivery.ON_BRANCH: " (left on its branch)"}
ROUTINE_MOVES = {"active": "turned on {}", "paused": "turned off {}", "archived": "archived {}"}
# These notes say no more than the sentence does.
GENERATED_NOTE = re.compile(
    r"(Checked out|Moved to “[\w ]+”|Escalated|Released|Paused) by .{1,200}\."
    r"|It landed on \S+, at \w+\.|No code changed\."
)
# Paperclip has sent a task back to its author from a gate.
RETURNED = Q(from_status=Status.IN_REVIEW, to_status=Status.TODO, agent=None, user=None)
RECENT_COMMENTS, EVENTS_PER_COMMENT = 40, 4


@dataclass
class Event:
    """A history entry as a sentence, in this order: the actor, `before`, the entity, `after`."""

    row: Activity
    before: str
    after: str
    entity_url: str
    run_url: str
    note: str

    @property
    def cause(self) -> str:
        return cause_of_return(self.row)


def cause_of_return(row: Activity) -> str:
    """If Paperclip sent the task back, return its message's first sentence, with any list that it announces."""
    if (row.from_status, row.to_status) != (Status.IN_REVIEW, Status.TODO) or row.agent_id or row.user_id:
        return ""
    opening, *rest = row.note.split("\n\n", 2)
    sentence, stop, _ = opening.partition(". ")
    return f"{sentence}." if stop else "\n\n".join([opening, *rest[:1]])


def describe(viewer: Viewer, row: Activity) -> Event:
    before, _, after = phrase(row).partition("{}")
    note = "" if row.comment_id is None and GENERATED_NOTE.fullmatch(row.note) else row.note
    return Event(row, before, after, entity_url(viewer, row), run_url(viewer, row), note)


def phrase(row: Activity) -> str:
    changes = row.details.get("changes", {})
    if row.action == "agent.created" and row.agent_id:
        return "asked to hire {}"
    if row.action == "routine.created" and row.agent_id:
        return "proposed the routine {}"
    if row.action in CODE_PHRASES and (commit := row.details.get("commit")):
        target = f" on {row.details['target']}" if "target" in row.details else ""
        return f"{CODE_PHRASES[row.action]} {short(commit)}{target}"
    if row.action in PHRASES:
        return PHRASES[row.action]
    if row.action == "issue.blockers_changed":
        return f"changed the blockers of {{}} ({blocker_changes_in(row)})"
    if row.action == "issue.escalated":
        return f"escalated {{}} to {row.details.get('toName', 'the next level')}"
    if row.action == "routine.updated" and changes.keys() == {"status"}:
        return ROUTINE_MOVES[changes["status"]["to"]]
    if row.from_status:
        return move_phrase(row)
    if row.action.endswith(".updated") and changes:
        return changes_phrase(row, "{}")
    if row.action == "issue.released" and changes:
        return f"released {{}} and {changes_phrase(row, 'it')}"
    return row.action.partition(".")[2].replace("_", " ") + " {}"


def move_phrase(row: Activity) -> str:
    delivery, by_system = row.details.get("delivery", ""), not (row.agent_id or row.user_id)
    if delivery == Delivery.CHECKS:
        return "submitted {}"
    if row.from_status == Status.IN_REVIEW and row.to_status == Status.DONE:
        return ("finished {}" if by_system else "approved {}") + ENDINGS.get(delivery, "")
    if row.from_status == Status.IN_REVIEW and row.to_status == Status.TODO:
        return "sent {} back to its author" if by_system else "asked for changes to {}"
    if row.from_status in (Status.DONE, Status.CANCELLED):
        return "reopened {}"
    return MOVES.get(Status(row.to_status), "moved {} to To do")


def changes_phrase(row: Activity, entity: str) -> str:
    first, *others = changes_in(row)
    return " and ".join([change_phrase(row, first, entity), *(change_phrase(row, one, "") for one in others)])


def change_phrase(row: Activity, change: Change, entity: str) -> str:
    """`entity` is empty if the sentence has already named it."""
    if change.field == ASSIGNEE:
        return assignment_phrase(row, change, entity or "it")
    if change.field == "priority":
        return f"made {entity or 'it'} {change.new} priority (was {change.old})"
    what = f"the {change.field} of {entity}" if entity else f"its {change.field}"
    return f"changed {what}{change.from_and_to}"


def assignment_phrase(row: Activity, change: Change, entity: str) -> str:
    new = {key for key, sides in row.details["changes"].items() if key in ASSIGNMENT_KEYS and sides.get("to")}
    was = "" if change.old == NOBODY else f" (was {change.old})"
    if not new:
        return f"unassigned {entity}{was}"
    return f"{'offered' if new <= set(OFFER_KEYS) else 'assigned'} {entity} to {change.new}{was}"


def entity_url(viewer: Viewer, row: Activity) -> str:
    identifier = row.entity_name.partition(" ")[0]
    match row.entity_type:
        case "issue" if re.fullmatch(rf"{viewer.company.task_prefix}-[0-9]+", identifier):
            return viewer.url("task", identifier) + (f"#comment-{row.comment_id}" if row.comment_id else "")
        case "issue":
            return viewer.url("task", row.entity_id)
        case "agent":
            agent = viewer.agents.get(row.entity_id)
            return viewer.url("agent", agent.url_key if agent else row.entity_id)
        case "goal" | "approval" | "routine":
            return viewer.url(row.entity_type, row.entity_id)
        case "project" | "label":
            return viewer.url("tasks", **{row.entity_type: row.entity_id})
        case "heartbeat":
            return viewer.url("run-link", row.entity_id)
        case "company":
            return viewer.url("settings") if viewer.is_admin else ""
        case "secret":
            return viewer.url("secrets") if viewer.is_admin else ""
    return ""


def author(viewer: Viewer, row: Activity | Comment) -> Agent | None:
    return viewer.agents.get(row.agent_id) if row.agent_id else None


def run_url(viewer: Viewer, row: Activity | Comment) -> str:
    agent = author(viewer, row)
    if row.run_id is None:
        return ""
    return viewer.url("run", agent.url_key, row.run_id) if agent else viewer.url("run-link", row.run_id)


@dataclass
class Entry:
    """A comment with the changes that came with it, one change alone, or a question."""

    at: datetime
    name: str
    run_url: str
    comment: Comment | None = None
    events: list[Event] = field(default_factory=list)
    question: Question | None = None


def timeline(viewer: Viewer, task: Task, *, whole: bool) -> tuple[list[Entry], bool]:
    """Return the entries, oldest first, and whether earlier ones were left out."""
    comments = task.comments.select_related("user").order_by("-number")
    history = Activity.objects.filter(entity_id=task.id).order_by("-id")
    most_events = RECENT_COMMENTS * EVENTS_PER_COMMENT
    if not whole:
        comments, history = comments[:RECENT_COMMENTS], history[:most_events]
    said = {comment.id: comment_entry(viewer, comment) for comment in comments}
    entries = list(said.values())
    for row in reversed(with_names(history)):
        if row.action == "issue.question_asked":
            continue  # the question itself is shown
        if row.comment_id not in said:
            entries.append(Entry(row.created_at, row.actor_name, run_url(viewer, row), events=[describe(viewer, row)]))
        elif row.action != "issue.comment_added":
            said[row.comment_id].events.append(describe(viewer, row))
    # Start where both lists are complete.
    cuts = [min(entry.at for entry in said.values())] if 0 < len(said) < task.comment_count else []
    cuts += [list(history)[-1].created_at] if not whole and len(history) == most_events else []
    kept = [entry for entry in entries if not cuts or entry.at >= max(cuts)]
    kept += question_entries(task, max(cuts, default=None))
    return sorted(kept, key=lambda entry: entry.at), bool(cuts)


def question_entries(task: Task, since: datetime | None) -> list[Entry]:
    """Return the task's questions since that time. An open question is included however old it is."""
    asked = task.questions.select_related("requested_by_agent", "requested_by_user")
    shown = asked.filter(Q(status=QuestionStatus.PENDING) | Q(created_at__gte=since)) if since else asked
    return [Entry(question.created_at, "", "", question=question) for question in shown]


def comment_entry(viewer: Viewer, comment: Comment) -> Entry:
    name = person_name(comment.user) if comment.user else str(author(viewer, comment) or "Paperclip")
    return Entry(comment.created_at, name, run_url(viewer, comment), comment)
