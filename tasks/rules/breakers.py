"""Breakers: limits that stop a task from looping without progress. Each trips once, and gives its reason."""

from agents.actor import SYSTEM
from agents.models import Agent
from agents.services.activity import notify_board
from tasks.models import STOPPABLE, Comment, Status, Task, WaitReason
from tasks.queries.chain_of_command import first_owner, next_owner
from tasks.rules.comments import add_comment, add_system_comment
from tasks.rules.lifecycle import move, record_task_activity
from tasks.rules.waiting import end_escalation, escalate_block, escalate_to


def trip_breaker(task: Task, breaker: str, reason: str, *, to_board: bool = False) -> None:
    task.set(breaker=breaker, agent_wakes=0, failed_runs=0)
    # An escalated task goes to the next owner, because a breaker never sends a task back down.
    owner = None if to_board else next_owner(task) if task.is_escalated else first_owner(task)
    record_task_activity(task, SYSTEM, "breaker_tripped", details={"breaker": breaker})
    if task.status in STOPPABLE:
        stop_and_escalate(task, reason, owner)
        return
    add_system_comment(task, reason)
    if task.status == Status.IN_REVIEW and not task.is_at_server_gate:
        escalate_to(task, owner, WaitReason.REVIEW)
    else:
        notify_board(task, "breaker", f"Agents were stopped on {task}", reason)


def reset_breakers(task: Task) -> None:
    """Reset the breaker and its counters. This is called when a person comments."""
    task.set(breaker="", returns=0, failed_runs=0, agent_wakes=0, runs_without_progress=0)


def count_return(task: Task) -> None:
    """Count a return: the task was blocked again, sent back for changes, released or put back."""
    task.returns += 1
    to_board = task.returns >= task.company.max_returns_before_board
    if task.status in STOPPABLE and (to_board or task.returns == task.company.max_returns):
        last_reason = f" It was last blocked with: {task.blocked_reason}" if task.blocked_reason else ""
        end_escalation(task)  # `first_owner` already starts higher for a task that keeps coming back.
        trip_breaker(task, "returns", f"This task has come back {task.returns} times.{last_reason}", to_board=to_board)


def count_block(task: Task, *, by_person: bool = False) -> None:
    task.times_blocked += 1
    if task.times_blocked > 1 and not by_person:
        count_return(task)


def count_agent_wake(task: Task) -> None:
    if task.breaker:
        return
    task.agent_wakes += 1
    if task.agent_wakes >= task.company.max_agent_wakes:
        count = task.agent_wakes
        task.returns += 1
        trip_breaker(task, "agent_wakes", f"Agents woke each other {count} times here with no progress.")


def count_failed_run(task: Task) -> None:
    task.failed_runs += 1
    if task.failed_runs >= task.company.max_failed_runs:
        count = task.failed_runs
        task.returns += 1
        trip_breaker(task, "failed_runs", f"{count} runs in a row failed or said nothing while holding this task.")


def check_run_count(task: Task) -> None:
    if task.runs_without_progress >= task.company.max_task_runs and not task.breaker:
        reason = f"This task has taken {task.runs_without_progress} runs with no finished subtask."
        trip_breaker(task, "task_runs", reason, to_board=True)


def stop_and_escalate(task: Task, reason: str, owner: Agent | None) -> None:
    escalate_block(task, block_with_system_comment(task, reason), owner)


def block_with_system_comment(task: Task, reason: str) -> Comment:
    """Block the task as the system, with the reason as a comment. The caller sets who it waits on."""
    if task.status == Status.BLOCKED:
        return add_system_comment(task, reason)
    comment = add_comment(task, SYSTEM, reason)
    move(task, Status.BLOCKED, SYSTEM, comment)
    return comment
