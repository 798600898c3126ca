"""Lists the status changes that an actor may make, by trying the rules' checks."""

from agents.actor import Actor
from paperclip.lib.errors import Refusal
from tasks import permissions
from tasks.models import NEXT_STATUSES, Status, Task
from tasks.rules import finishing
from tasks.rules.checkout import require_takeable
from tasks.rules.dependencies import require_open
from tasks.rules.moves import require_may_move


def allowed_moves(task: Task, actor: Actor) -> list[Status]:
    """Return the statuses that this actor could give the task now. `in_progress` means checkout."""

    def allowed(to: Status) -> bool:
        try:
            if to == Status.IN_PROGRESS:
                require_takeable(task, actor)
            else:
                require_may_move(task, actor, to)
            if task.is_closed and task.parent:
                require_open(task.parent)
            if to in (Status.DONE, Status.IN_REVIEW):
                finishing.require_may_finish(task, actor)
        except Refusal:
            return False
        return to != Status.TODO or task.is_assigned_or_offered or task.is_closed

    resumes = task.status == Status.IN_PROGRESS and not permissions.is_holder(actor, task)
    return [to for to in (*[Status.IN_PROGRESS] * resumes, *NEXT_STATUSES[task.status]) if allowed(to)]
