"""Blocks a locked task, and applies comments to a stuck one.

A blocked task starts no runs until there is new context.
"""

from typing import Any

from agents.actor import Actor
from agents.models import Agent
from agents.queries import employed_agent
from paperclip.lib.errors import Conflict, Invalid
from tasks.models import STOPPABLE, Comment, Status, Task, WaitReason
from tasks.models.comments import Why
from tasks.permissions import is_assignee, owns_escalation, takers
from tasks.queries.chain_of_command import first_owner
from tasks.queries.links import open_work
from tasks.rules.breakers import check_run_count, count_block
from tasks.rules.comments import ask_to_reply
from tasks.rules.gates import retry
from tasks.rules.lifecycle import move
from tasks.rules.waiting import (
    end_escalation,
    escalate_block,
    give_new_context,
    mark_blocked_by,
    use_new_context,
    wait_on_assignee,
    wait_on_request,
    wait_on_tasks,
    waits_on_tasks,
)


def block(task: Task, actor: Actor, why: Why, descriptor: dict[str, Any] | None = None) -> None:
    if actor.agent and task.status == Status.TODO:
        task.runs_without_progress += 1  # no checkout has counted this run
    move(task, Status.BLOCKED, actor, why)
    mark_blocked_by(task, actor.run_id)
    task.unblock_descriptor = descriptor
    route_block(task, actor, why, descriptor)


def route_block(task: Task, actor: Actor, why: Why, descriptor: dict[str, Any] | None = None) -> None:
    """Decide who a blocked task waits on.

    It waits on open subtasks or blockers, unless the descriptor says someone must act.
    """
    if task.open_requests:
        wait_on_request(task)
        check_run_count(task)
    elif not descriptor and (work := open_work(task)):
        wait_on_tasks(task, work)
        check_run_count(task)
    else:
        ask_for_help(task, actor, why, (descriptor or {}).get("owner"))


def ask_for_help(task: Task, actor: Actor, why: Why, owner: Any = None) -> None:
    escalate_block(task, why, None if owner == "board" else first_owner(task, named_owner(task, owner)))
    count_block(task, by_person=actor.user is not None)


def named_owner(task: Task, owner: dict[str, Any] | None) -> Agent | None:
    if owner is None:
        return None
    agent = employed_agent(task.company_id, owner["agentId"])
    if any(taker.includes(agent) for taker in takers(task)):
        raise Invalid("invalid_owner", "A task cannot wait on its own assignee or their reports. Leave the owner out.")
    return agent


def apply_comment_to_wait(task: Task, actor: Actor, comment: Comment) -> None:
    """Update the wait after a comment that came without a move.

    From the party that the task waits on, it is an answer, and the task goes back to its assignee.
    From anyone else it lets the assignee try again, while the escalation keeps its deadline.
    """
    if task.is_at_server_gate:
        if actor.user and task.is_escalated:
            retry(task)
        return
    stuck = task.waiting_reason in (WaitReason.BLOCKED, WaitReason.STALLED)
    if (actor.agent and is_assignee(actor, task)) or not task.is_assigned_or_offered:
        return
    if stuck and owns_escalation(actor, task):
        if actor.agent and task.waiting_reason == WaitReason.STALLED:
            task.returns += 1  # Otherwise answers that change nothing could keep the task from the Board for ever.
        task.breaker = ""
        end_escalation(task)
        wait_on_assignee(task)
    elif task.breaker:
        return
    elif task.status == Status.BLOCKED and not stuck and not task.ready:
        wait_on_assignee(task)
    elif task.status == Status.BLOCKED and not waits_on_tasks(task) and not open_work(task).blockers:
        give_new_context(task)
    if task.assignee_agent and task.status in STOPPABLE and not task.ready:
        ask_to_reply(task, task.assignee_agent, actor, comment)  # The assignee cannot start, but it can answer.


def refuse_repeated_block_comment(task: Task, actor: Actor) -> None:
    """Stop an assignee from commenting in run after run that the task is still blocked."""
    if not (actor.agent and is_assignee(actor, task)) or task.status != Status.BLOCKED:
        return
    if task.ready:
        use_new_context(task, actor.run_id)
    elif actor.run_id not in (task.blocked_run_id, task.context_used_run_id) and not is_replying_to_mention(
        task, actor
    ):
        raise no_new_context(task)


def is_replying_to_mention(task: Task, actor: Actor) -> bool:
    mentions = task.mentions.filter(agent=actor.agent)
    return (mentions.filter(shown_to_run=None) | mentions.filter(shown_to_run_id=actor.run_id)).exists()


def no_new_context(task: Task) -> Conflict:
    return Conflict(
        "no_new_context",
        f"{task.identifier} is blocked and nothing has changed. Leave it: you will be woken when something does.",
        retry=False,
    )
