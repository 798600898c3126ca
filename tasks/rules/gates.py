"""Moves a locked task with a repository between its gates: checks, review and landing. It is `in_review` at all three.

Workers do the work of the first and the last, in `paperclip.delivery`.
"""

import uuid

from django.utils import timezone

from agents.actor import Actor
from paperclip.lib.errors import Invalid
from paperclip.lib.jobs import send_job
from tasks.models import Delivery, Task, TaskBranch
from tasks.models.branches import short
from tasks.rules.waiting import wait_on_server

SHORTEST_COMMIT = 7


def branch_row(task: Task) -> TaskBranch:
    if not task.has_branch:
        task.has_branch = True
        TaskBranch(task=task, company_id=task.company_id).insert()
    return task.branch


def queue_at(task: Task, gate: Delivery) -> None:
    """Start a new round at one of the server's gates. What a worker is still doing for an earlier one is ignored."""
    branch, now = branch_row(task), timezone.now()
    # A repository with a path may be only on the machines where its agents work.
    is_local = task.project is not None and bool(task.project.workspace_path)
    queue = task.assignee_agent.worker_queue if is_local and task.assignee_agent else branch.worker_queue * is_local
    branch.set(round=branch.round + 1, submitted_at=now, due_at=now, worker_queue=queue)
    branch.set(trouble="", lost_leases=0, needs_slot=False)
    branch.save_changes()
    task.delivery = gate.value
    wait_on_server(task)
    send_job("delivery.advance", task.id, queue)


def submit(task: Task, run_id: uuid.UUID | None, review_wish: str) -> None:
    branch_row(task).set(author_run_id=run_id, review_wish=review_wish)
    queue_at(task, Delivery.CHECKS)


def retry(task: Task) -> None:
    """A person has answered the trouble that held the task at its gate."""
    task.branch.set(retried_at=timezone.now(), open_run_ids=[])
    queue_at(task, Delivery(task.delivery))


def require_past_gate(task: Task) -> None:
    if task.is_at_server_gate:
        doing = "being checked" if task.delivery == Delivery.CHECKS else "landing"
        raise Invalid("at_gate", f"{task.identifier} is {doing}, so there is nothing to approve. It goes on by itself.")


def require_seen(task: Task, actor: Actor, commit: str) -> None:
    """An approval is for one commit. An agent whose run may have seen an earlier one must name the commit."""
    if not task.has_branch or not (branch := task.branch).head:
        return
    if commit:
        is_stale = len(commit) < SHORTEST_COMMIT or not branch.head.startswith(commit.lower())
    else:
        is_stale = bool(actor.run and branch.replaced_at and actor.run.created_at < branch.replaced_at)
    if is_stale:
        raise Invalid(
            "stale_review",
            f"The code of {task.identifier} has changed, and is now at {short(branch.head)}. Read its changes again.",
            head=branch.head,
        ).in_api(
            f"The code of {task.identifier} has changed. Read its changes again, and send their `head` as `commit`."
        )


def require_may_redirect(task: Task, actor: Actor) -> None:
    """A task's project and parent decide how it is checked and where it lands, so changing them could skip a gate."""
    if task.delivery and not task.is_closed:
        raise Invalid("at_gate", f"{task.identifier} is on its way to land. Request changes first, and then move it.")
    if actor.agent and task.has_branch:
        actor.require_board("change the project or the parent of a task that has a workspace")
