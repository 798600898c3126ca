"""What an open approval or question does to a locked task: it waits on the Board, and costs no runs."""

from agents.actor import Actor
from paperclip.lib.errors import Invalid
from tasks.models import STOPPABLE, Party, Task
from tasks.permissions import require_editor, require_reader
from tasks.rules.breakers import block_with_system_comment, count_return
from tasks.rules.saving import save_task
from tasks.rules.waiting import AWAITING_BOARD, end_request_wait, mark_blocked_by, wait_on_assignee, wait_on_request


def add_request(task: Task, actor: Actor) -> None:
    """Count a new request, and make the task wait on the Board. A held task starts waiting only when its run ends."""
    require_reader(actor, task)
    require_editor(actor, task)
    if task.is_closed:
        raise Invalid("task_closed", f"{task.identifier} is {task.status}, so it can wait on nothing.")
    task.open_requests += 1
    idle = task.status in STOPPABLE and not (task.checkout_run_id or task.assignee_user_id)
    if idle and not task.breaker and (task.ready or task.waiting_on != Party.BOARD):
        block_with_system_comment(task, AWAITING_BOARD)
        wait_on_request(task)
        mark_blocked_by(task, actor.run_id)
    save_task(task, actor)


def drop_request(task: Task, actor: Actor, *, decided: bool = False) -> None:
    """Count a request as closed. If it was `decided`, the Board's comment passes the task back afterwards."""
    task.open_requests -= 1
    if task.waits_on_request and not task.open_requests:
        end_request_wait(task)
        if not decided:
            wait_on_assignee(task)
            if actor.agent:
                count_return(task)  # Otherwise asking and withdrawing would restart a blocked task for ever.
    save_task(task, actor)
