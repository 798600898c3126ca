"""Checks a task out, so that only one run works on it."""

import uuid
from collections.abc import Collection

from agents.actor import Actor, service
from paperclip.lib.errors import Forbidden, Invalid
from tasks.models import Status, Task
from tasks.permissions import is_holder
from tasks.queries.lookup import lock_task
from tasks.rules.checkout import apply_checkout, checkout_refusal, require_takeable
from tasks.rules.saving import save_task


@service
def checkout_task(
    *,
    actor: Actor,
    task_id: uuid.UUID,
    agent_id: uuid.UUID | None = None,
    expected_statuses: Collection[str] = (),
) -> Task:
    """Lock the task to the actor's run. Of any number who try at once, one wins."""
    task = lock_task(actor, task_id)
    if agent_id not in (None, actor.agent_id):
        if actor.agent:
            raise Forbidden("not_you", "You can check a task out only for yourself.")
        raise Invalid("agent_checks_out", "An agent checks out for itself. Assign the task to it instead.")
    if is_holder(actor, task):
        return task
    require_takeable(task, actor)
    if expected_statuses and task.status not in (*expected_statuses, Status.IN_PROGRESS):
        raise checkout_refusal(task, "unexpected_status", f"is {task.status}, which is not what you expected")
    apply_checkout(task, actor)
    save_task(task, actor)
    return task
