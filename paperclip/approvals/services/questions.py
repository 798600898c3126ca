"""Questions and confirmations in a task's thread. Only the Board answers them."""

import uuid
from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from agents.actor import Actor, service
from agents.services.activity import notify_board, record
from paperclip.approvals.models import Question, QuestionKind, QuestionStatus
from paperclip.approvals.services.approvals import quoted, wake_requester
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Conflict, Forbidden, Invalid, NotFound
from paperclip.lib.ordering import dependency_order
from paperclip.lib.text import excerpt
from tasks.models import Task
from tasks.permissions import require_reader
from tasks.queries.lookup import lock_task
from tasks.services.board_requests import add_request, drop_request
from tasks.services.creation import create_task
from tasks.services.editing import post_comment

MAX_OPEN = 20


@service
def ask(
    *, actor: Actor, task_id: uuid.UUID, kind: str, payload: dict[str, Any], title: str = "", summary: str = ""
) -> Question:
    task = lock_task(actor, task_id)
    add_request(task, actor)
    if task.open_requests > MAX_OPEN:
        raise Invalid("too_many_questions", f"{task.identifier} has {MAX_OPEN} open requests. Wait for answers.")
    first = payload["questions"][0] if kind == QuestionKind.QUESTIONS else payload
    question = Question.objects.create(
        company_id=task.company_id,
        task=task,
        kind=kind,
        title=excerpt(title or first.get("prompt") or QuestionKind(kind).label),
        summary=summary,
        payload=payload,
        requested_by_agent_id=actor.agent_id,
        requested_by_user_id=actor.user_id,
    )
    record(actor, "issue.question_asked", task, note=question.title)
    notify_board(question, "question", f"{actor.name} asks on {task.identifier}: {question}", summary)
    return question


def lock_pending(actor: Actor, task_id: uuid.UUID, question_id: uuid.UUID) -> Question:
    """Lock the task and return its pending question. Questions have no locks of their own."""
    task = lock_task(actor, task_id)
    require_reader(actor, task)
    question = task.questions.filter(id=question_id).first()
    if question is None:
        raise NotFound("question")
    if question.current_status != QuestionStatus.PENDING:
        raise Conflict("interaction_already_resolved", f"This question is already {question.current_status}.")
    return question


def lock_for_board(actor: Actor, task_id: uuid.UUID, question_id: uuid.UUID) -> Question:
    question = lock_pending(actor, task_id, question_id)
    actor.require_board("answer a question")
    return question


def close(question: Question, actor: Actor, status: QuestionStatus, result: dict[str, Any]) -> None:
    question.set(status=status, result={"version": 1, **result})
    question.set(decided_at=timezone.now(), decided_by_user_id=actor.user_id)
    question.save_changes()
    drop_request(lock_task(actor, question.task_id), actor, decided=status != QuestionStatus.CANCELLED)


def answer(
    question: Question, actor: Actor, status: QuestionStatus, result: dict[str, Any], lines: list[str]
) -> Question:
    """The answer is also a comment, so the agent finds it in the thread and the task goes back to it."""
    close(question, actor, status, result)
    context = {"interactionId": str(question.id), "interactionKind": question.kind, "interactionStatus": status}
    words = f"{status.label}: {quoted(question.title)}\n\n" + "\n".join(lines)
    wake_requester(question, "issue_commented", context | {"decision": excerpt(words)}, [question.task])
    post_comment(actor=actor, task_id=question.task_id, body=words.strip())
    return question


def choose(options: list[dict[str, Any]], ids: Sequence[str], key: str = "id") -> list[dict[str, Any]]:
    if unknown := set(ids) - {option[key] for option in options}:
        raise Invalid("unknown_option", f"“{min(unknown)}” is not one of the options.")
    return [option for option in options if option[key] in ids]


@service
def accept(
    *, actor: Actor, task_id: uuid.UUID, question_id: uuid.UUID, selected: Sequence[str] | None = None
) -> Question:
    """`selected` holds option ids, or the client keys of suggested tasks. Without it, the defaults apply."""
    question = lock_for_board(actor, task_id, question_id)
    payload, result, lines = question.payload, {}, []
    if question.kind == QuestionKind.QUESTIONS:
        raise Invalid("answers_required", "These questions need answers. Use respond.")
    if question.kind == QuestionKind.CHECKBOXES:
        chosen = choose(payload["options"], payload["defaultSelectedOptionIds"] if selected is None else selected)
        fewest, most = payload["minSelected"], payload["maxSelected"] or len(payload["options"])
        if not fewest <= len(chosen) <= most:
            raise Invalid("wrong_number", f"Choose between {fewest} and {most} options.")
        result, lines = {"selectedOptionIds": [o["id"] for o in chosen]}, [f"- {quoted(o['label'])}" for o in chosen]
    elif question.kind == QuestionKind.SUGGESTED_TASKS:
        drafts = payload["tasks"] if selected is None else choose(payload["tasks"], selected, "clientKey")
        made = create_suggested(question.task, actor, drafts)
        result = {
            "createdTasks": [
                {"clientKey": key, "issueId": str(t.id), "identifier": t.identifier} for key, t in made.items()
            ]
        }
        lines = [f"- {task.identifier} {quoted(task.title)}" for task in made.values()]
    return answer(question, actor, QuestionStatus.ACCEPTED, {"outcome": "accepted", **result}, lines)


def create_suggested(parent: Task, actor: Actor, drafts: list[dict[str, Any]]) -> dict[str, Task]:
    lock_company(parent.company_id)
    made: dict[str, Task] = {}
    by_key = {draft["clientKey"]: draft for draft in drafts}
    for key in dependency_order({key: [draft["parentClientKey"]] for key, draft in by_key.items()}):
        draft = by_key[key]
        made[key] = create_task(
            actor=actor,
            company_id=parent.company_id,
            parent_id=made.get(draft["parentClientKey"], parent).id,
            title=draft["title"],
            description=draft["description"],
            priority=draft["priority"],
            billing_code=draft["billingCode"],
            assignee_agent_id=draft["assigneeAgentId"],
        )
    return made


@service
def respond(*, actor: Actor, task_id: uuid.UUID, question_id: uuid.UUID, answers: list[dict[str, Any]]) -> Question:
    """Each answer has `question_id`, `option_ids` and perhaps `other_text`."""
    question = lock_for_board(actor, task_id, question_id)
    if question.kind != QuestionKind.QUESTIONS:
        raise Invalid("not_questions", "This one takes accept or reject.")
    given = {one["question_id"]: one for one in answers}
    choose(question.payload["questions"], list(given))
    results, lines = [], []
    for asked in question.payload["questions"]:
        one = given.get(asked["id"], {})
        chosen, other = choose(asked["options"], one.get("option_ids", [])), one.get("other_text", "")
        if asked["selectionMode"] == "single" and len(chosen) > 1:
            raise Invalid("wrong_number", f"Choose one answer to “{asked['prompt']}”.")
        if chosen or other:
            results.append(
                {"questionId": asked["id"], "optionIds": [o["id"] for o in chosen], "otherText": other or None}
            )
            lines.append(
                f"- {quoted(asked['prompt'])}: {', '.join(quoted(o['label']) for o in chosen)} {other}".strip()
            )
        elif asked["required"]:
            raise Invalid("answers_required", f"Answer “{asked['prompt']}”.")
    if not results:
        raise Invalid("answers_required", "Answer at least one question, or decline.")
    return answer(question, actor, QuestionStatus.ANSWERED, {"answers": results}, lines)


@service
def reject(*, actor: Actor, task_id: uuid.UUID, question_id: uuid.UUID, reason: str = "") -> Question:
    question = lock_for_board(actor, task_id, question_id)
    if question.payload.get("rejectRequiresReason") and not reason.strip():
        raise Invalid("reason_required", "Say why not.")
    return answer(question, actor, QuestionStatus.REJECTED, {"outcome": "rejected", "reason": reason or None}, [reason])


@service
def withdraw(*, actor: Actor, task_id: uuid.UUID, question_id: uuid.UUID, reason: str = "") -> Question:
    question = lock_pending(actor, task_id, question_id)
    if actor.agent and actor.agent.id != question.requested_by_agent_id:
        raise Forbidden("not_yours", "Only the agent that asked can withdraw a question.")
    record(actor, "issue.question_withdrawn", question.task, note=reason or question.title)
    close(question, actor, QuestionStatus.CANCELLED, {"outcome": "withdrawn", "reason": reason or None})
    return question
