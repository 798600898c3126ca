"""A task's review policy, who reviews it, and sending it back. Approval is in `tasks.rules.finishing`."""

import uuid
from typing import Any

from agents.actor import Actor
from agents.models import Agent
from agents.queries import board_member, employed_agent
from paperclip.lib.db.compiled import by_ids
from paperclip.lib.errors import Forbidden, Invalid
from tasks.models import Delivery, Status, Task, WaitReason, policy_of, stages
from tasks.models.comments import Why
from tasks.permissions import is_assignee, takers
from tasks.queries.chain_of_command import managers
from tasks.rules.gates import queue_at
from tasks.rules.lifecycle import move
from tasks.rules.waiting import wait_on_assignee, wait_on_reviewer


def set_policy(task: Task, actor: Actor, policy: dict[str, Any] | None) -> None:
    if actor.agent and task.status == Status.IN_REVIEW:
        raise Invalid("in_review", f"{task.identifier} is being reviewed, so only the Board can change its policy.")
    author = task.policy_author
    if actor.agent and stages(task) and not actor.agent.includes(author):
        raise Forbidden("policy_not_yours", "Someone above you set this review policy. Ask them to change it.")
    for stage in policy["stages"] if policy else []:
        for participant in stage["participants"]:
            check_participant(task, actor, participant)
    task.set(execution_policy=policy, policy_author=actor.agent if policy else None, review_stage=0)
    if task.delivery == Delivery.LANDING and policy:
        queue_at(task, Delivery.CHECKS)  # The new reviewers have not seen it.
    elif task.status == Status.IN_REVIEW and not task.is_at_server_gate:
        ask_for_review(task)


def check_participant(task: Task, actor: Actor, participant: dict[str, Any]) -> None:
    if participant["type"] == "user":
        board_member(task.company_id, participant["userId"])
        return
    reviewer = employed_agent(task.company_id, participant["agentId"])
    if reviewer.id == task.assignee_agent_id or reviewer.id in task.worker_ids:
        raise Invalid("self_review", f"{reviewer} works on this task and cannot review it. Name someone else.")
    if actor.agent and any(taker.is_above(reviewer) for taker in takers(task)):
        raise Forbidden("reviewer_is_report", "Only the Board may name an author's report as reviewer.")


def choose_reviewer(task: Task) -> Agent | None:
    """Return the stage's participant, else the author's manager, else None for the Board."""
    if task.assignee_user_id:
        return None
    participants = stages(task)[task.review_stage]["participants"] if stages(task) else []
    authors = {*task.worker_ids, *(agent.id for agent in takers(task))}
    named = by_ids(Agent, [uuid.UUID(p["agentId"]) for p in participants if p["type"] == "agent"])
    for agent in named:
        # Checked again here: the assignee or the org chart may have changed since the policy was set.
        independent = task.policy_author_id is None or authors.isdisjoint(agent.ancestor_ids)
        if agent.can_run and agent.id not in authors and independent:
            return agent
    if any(participant["type"] == "user" for participant in participants):
        return None
    return next(iter(managers(task, WaitReason.REVIEW)), None)


def ask_for_review(task: Task) -> None:
    wait_on_reviewer(task, choose_reviewer(task))


def inherit_review(task: Task) -> None:
    """Add the stages of its ancestors' policies. Call it for a subtask whose code their reviews will not cover."""
    for ancestor in by_ids(Task, task.ancestor_ids[::-1]):
        own = [{key: stage[key] for key in ("type", "participants")} for stage in stages(task)]
        wanted = [{key: stage[key] for key in ("type", "participants")} for stage in stages(ancestor)]
        if missing := [stage for stage in wanted if stage not in own]:
            task.set(execution_policy=policy_of([*own, *missing]), policy_author_id=ancestor.policy_author_id)


def is_reviewer(actor: Actor, task: Task) -> bool:
    if task.status != Status.IN_REVIEW:
        return False
    if actor.agent is None:
        return True
    is_author = actor.agent.id in task.worker_ids or is_assignee(actor, task)
    return task.waiting_agent_id == actor.agent.id and not is_author


def request_changes(task: Task, actor: Actor, why: Why) -> None:
    move(task, Status.TODO, actor, why)
    task.set(review_outcome="changes_requested", review_stage=0)
    task.changes_requested_count += 1
    wait_on_assignee(task)
