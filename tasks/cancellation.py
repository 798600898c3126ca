from agents.actor import Actor
from agents.db.locking import lock_company
from tasks.chain_of_command import present_owner
from tasks.dependencies import update_waiters
from tasks.lifecycle import Why, move, text_of
from tasks.models import OPEN, Status, Task
from tasks.permissions import may_cancel
from tasks.stopping import STOPPABLE, stop_and_escalate
from tasks.store import lock_another, save_task
from tasks.thread import add_system_comment
from tasks.waiting import wait_on_nobody


def cancel(task: Task, actor: Actor, why: Why) -> None:
    move(task, Status.CANCELLED, actor, why)
    wait_on_nobody(task)


def cancel_descendants(root: Task, actor: Actor, why: Why) -> None:
    """After `root` is cancelled and saved. What the actor may not cancel goes to its assignee's manager."""
    if not root.has_links:
        return
    lock_company(root.company_id)
    reason = f"{root.identifier} was cancelled: {text_of(why)}"
    open_ids = root.descendants().filter(status__in=OPEN).order_by("number").values_list("id", flat=True)
    cancelled = []
    for task_id in list(open_ids):
        task = lock_another(root.company_id, task_id)
        if task.is_closed:
            continue
        if may_cancel(actor, task):
            cancel(task, actor, reason)
            cancelled.append(task)
        elif task.status in STOPPABLE:
            stop_and_escalate(task, f"Decide whether this is still needed. {reason}", present_owner(task))
        else:
            add_system_comment(task, f"This may no longer be needed. {reason}")
        save_task(task, actor)
    # Only now, so that tasks on their way out are not first resumed or escalated.
    for task in cancelled:
        update_waiters(task, actor)
