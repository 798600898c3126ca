"""Assigning and offering a locked task, and marking work that crosses from one team to another."""

import uuid
from collections.abc import Sequence
from typing import Any

from agents.actor import Actor
from agents.models import Agent
from agents.queries import board_member, employed_agent
from paperclip.lib.db.locking import lock_company_shared
from paperclip.lib.errors import Forbidden, Invalid
from tasks.models import ASSIGNMENT_FIELDS, Assignment, Status, Task, WaitReason
from tasks.permissions import is_assignee, may_assign, require_no_tripped_breaker, takers
from tasks.rules.blocking import no_new_context
from tasks.rules.review import ask_for_review
from tasks.rules.waiting import end_escalation, wait_on_assignee


def requested_assignment(task: Task, fields: dict[str, Any]) -> Assignment | None:
    """Return the assignment that the fields ask for, or None if the task already has it."""
    given = {name: fields[name] for name in ASSIGNMENT_FIELDS if name in fields}
    chosen = {name: value for name, value in given.items() if value}
    if all(as_text(value) == as_text(getattr(task, name)) for name, value in given.items()):
        return None
    if len(chosen) > 1:
        raise Invalid("one_assignee", "Give one of assigneeAgentId, assigneeUserId and offeredToAgentIds.")
    lock_company_shared(task.company_id)
    if ref := chosen.get("assignee_agent_id"):
        agent = employed_agent(task.company_id, ref)
        return None if agent.id == task.assignee_agent_id else Assignment(agent=agent)
    if user_id := chosen.get("assignee_user_id"):
        return Assignment(user=board_member(task.company_id, user_id))
    if refs := chosen.get("offered_to_ids"):
        return Assignment(offered=list(dict.fromkeys(employed_agent(task.company_id, ref) for ref in refs)))
    # Withdrawing an offer that an agent has already taken does not remove the assignee.
    clears_assignee = any(getattr(task, name) for name in given if name != "offered_to_ids")
    return Assignment() if clears_assignee or not task.is_assigned else None


def as_text(value: Any) -> Any:
    return [str(item) for item in value] if isinstance(value, list) and value else str(value or "")


def assign(task: Task, actor: Actor, to: Assignment) -> None:
    require_no_tripped_breaker(actor, task)
    if not may_assign(actor, task, to.agents, to_person=to.user is not None):
        raise Forbidden(
            "cannot_assign",
            "You can assign work to yourself and your reports, and hand your own task to your manager."
            " To ask anyone else, create a subtask of your own task.",
        )
    if task.status == Status.BLOCKED and is_assignee(actor, task) and actor.agent in to.offered:
        raise no_new_context(task)
    to.apply_to(task)
    if actor.agent:
        mark_if_cross_team(task, actor.agent, to.agents)


def mark_if_cross_team(task: Task, requester: Agent, receivers: Sequence[Agent]) -> None:
    others = [agent for agent in receivers if not requester.includes(agent) and not agent.is_above(requester)]
    team = requester.team_lead() if others else None
    if team and (receiver := next((a for a in others if not team.includes(a) and not a.is_ceo), None)):
        inherited = task.parent.billing_code if task.parent else ""
        task.set(
            requester_id=task.requester_id or requester.id,
            receiver=receiver,
            billing_code=task.billing_code or inherited or team.url_key,
        )


def counts_as_return(task: Task, actor: Actor, to: Assignment) -> bool:
    """Return whether an agent hands the task to its manager or to an earlier assignee, or offers it again."""
    if actor.agent is None or task.status == Status.BACKLOG:
        return False
    ids: list[uuid.UUID] = [agent.id for agent in to.agents]
    offers_again = bool(to.offered and task.offered_to_ids)
    return offers_again or is_handed_to_manager(task, actor, to) or not set(task.past_assignee_ids).isdisjoint(ids)


def is_handed_to_manager(task: Task, actor: Actor, to: Assignment) -> bool:
    me = actor.agent
    return me is not None and task.assignee_agent_id == me.id and to.agent is not None and to.agent.is_above(me)


def update_wait_after_reassignment(task: Task) -> None:
    """Update the wait after a change of assignee without a move. For a blocked task, this is new context."""
    if task.status == Status.IN_REVIEW:
        if task.waiting_agent in takers(task):
            ask_for_review(task)
    elif task.status != Status.BACKLOG and task.waiting_reason != WaitReason.TASKS:
        task.breaker = ""
        end_escalation(task)
        wait_on_assignee(task)
