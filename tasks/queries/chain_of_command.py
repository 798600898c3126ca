"""Finds the owner of a stuck task, which is the agent that it is escalated to. None means the Board."""

from collections.abc import Iterable

from agents.models import Agent
from tasks.models import Task, WaitReason
from tasks.permissions import takers


def eligible_owners(task: Task, candidates: Iterable[Agent], reason: str) -> list[Agent]:
    """Keep the candidates that can run, except the agents that the task is stuck with and their reports."""
    stuck = takers(task)
    authors = task.worker_ids if reason == WaitReason.REVIEW else []
    return [
        agent
        for agent in candidates
        if agent.can_run and agent.id not in authors and not any(taker.includes(agent) for taker in stuck)
    ]


def managers(task: Task, reason: str) -> list[Agent]:
    """Return the assignee's chain of command, nearest first. A person has none, so their tasks go to the Board."""
    agents = takers(task)
    return eligible_owners(task, agents[0].ancestors(), reason) if agents else []


def first_owner(task: Task, named: Agent | None = None) -> Agent | None:
    """Return who a stuck task is escalated to first. A task that has been returned often starts higher."""
    company, chain = task.company, managers(task, WaitReason.BLOCKED)
    if task.returns >= company.max_returns_before_board:
        return None
    if task.returns >= company.max_returns:
        return next(iter(chain[1:]), None)
    return next(iter([named] if named and named.can_run else chain), None)


def current_owner(task: Task) -> Agent | None:
    """Return who should handle a further problem. An escalated task keeps its owner, and never moves back down."""
    return task.waiting_agent if task.is_escalated else first_owner(task)


def next_owner(task: Task) -> Agent | None:
    """Return the agent one level above the one that an escalated task waits on."""
    above = task.waiting_agent.ancestors() if task.waiting_agent else []
    return next(iter(eligible_owners(task, above, task.waiting_reason)), None)


def escalation_path(task: Task) -> list[Agent]:
    """Return the agents that the task would be escalated to, in order, before it reaches the Board."""
    if not task.is_escalated:
        return [] if task.is_closed else managers(task, WaitReason.BLOCKED)
    owner = task.waiting_agent
    return [owner, *eligible_owners(task, owner.ancestors(), task.waiting_reason)] if owner else []
