"""What an open approval or question does to a locked task: it waits on the Board, and costs no runs."""

from agents.actor import Actor
from paperclip.lib.errors import Invalid
from tasks.models import AWAITING_BOARD, STOPPABLE, Party, Status, Task, WaitReason
from tasks.permissions import require_editor, require_reader
from tasks.rules.breakers import count_return, stop_and_escalate
from tasks.rules.saving import save_task
from tasks.rules.waiting import wait_on_assignee


def add_request(task: Task, actor: Actor) -> None:
    """A held task is left to its run, and starts waiting when that ends."""
    require_reader(actor, task)
    require_editor(actor, task)
    if task.is_closed:
        raise Invalid("task_closed", f"{task.identifier} is {task.status}, so it can wait on nothing.")
    task.open_requests += 1
    idle = task.status in STOPPABLE and not (task.checkout_run_id or task.assignee_user_id)
    if idle and not task.breaker and (task.ready or task.waiting_on != Party.BOARD):
        stop_and_escalate(task, AWAITING_BOARD, None)
        task.blocked_run_id = actor.run_id
    save_task(task, actor)


def drop_request(task: Task, actor: Actor, *, decided: bool = False) -> None:
    """After a decision, the Board's comment is what passes the task back."""
    task.open_requests -= 1
    waited = task.status == Status.BLOCKED and task.blocked_reason == AWAITING_BOARD and not task.breaker
    if waited and not decided and not task.open_requests and task.waiting_reason == WaitReason.BLOCKED:
        wait_on_assignee(task)
        if actor.agent:
            count_return(task)  # or asking and withdrawing would be a way round dedup
    save_task(task, actor)
