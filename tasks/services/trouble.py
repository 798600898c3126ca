"""Trouble with a task that no agent can mend, such as a repository that cannot be reached, goes to the Board."""

import uuid

from agents.actor import SYSTEM
from paperclip.lib.db.locking import in_transaction
from tasks.models import STOPPABLE, Status
from tasks.queries.lookup import lock_task
from tasks.rules.breakers import stop_and_escalate
from tasks.rules.comments import add_system_comment
from tasks.rules.saving import save_task
from tasks.rules.waiting import wait_on_reviewer


@in_transaction
def report_trouble(task_id: uuid.UUID, reason: str) -> None:
    """The task leaves every inbox, so it costs no more runs. One that another run holds is left alone."""
    task = lock_task(SYSTEM, task_id)
    if task.status == Status.IN_REVIEW and not task.is_at_server_gate:
        add_system_comment(task, reason)
        wait_on_reviewer(task, None)
    elif task.status in STOPPABLE and not task.checkout_run_id:
        stop_and_escalate(task, reason, None)
    save_task(task, SYSTEM)
