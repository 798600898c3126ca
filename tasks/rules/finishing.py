"""Finishes a task, by its holder or by its reviewer's approval, after the checks that both must pass."""

from agents.actor import Actor
from paperclip.lib.errors import Invalid
from tasks.models import Status, Task, stages
from tasks.models.comments import Why
from tasks.queries.links import open_work
from tasks.rules.lifecycle import move, record_task_activity
from tasks.rules.review import ask_for_review
from tasks.rules.waiting import wait_on_nobody


def require_may_finish(task: Task, actor: Actor) -> None:
    advice = " Comment and end your run: you will be woken when that is over." if actor.agent else ""
    if task.open_requests:
        raise Invalid(
            "awaiting_decision",
            f"{task.identifier} has an approval or question that the Board has not decided.{advice}",
        )
    if work := open_work(task):
        raise Invalid(
            "open_blockers" if work.blockers else "open_subtasks",
            f"{task.identifier} cannot finish while it waits on {work}.{advice}",
            unresolvedBlockerIssueIds=[blocker.id for blocker in work.blockers],
            openChildIssueIds=[subtask.id for subtask in work.subtasks],
        )


def finish(task: Task, actor: Actor, why: Why, *, wants_review: bool) -> None:
    """Finish the task for its holder. It goes to review if one is needed, and otherwise to `done`."""
    require_may_finish(task, actor)
    was_sent_back = task.review_outcome == "changes_requested"
    if wants_review or was_sent_back or stages(task) or task.company.require_review:
        move(task, Status.IN_REVIEW, actor, why)
        task.review_stage = 0
        ask_for_review(task)
    else:
        move(task, Status.DONE, actor, why)
        wait_on_nobody(task)


def approve(task: Task, actor: Actor, why: Why) -> None:
    require_may_finish(task, actor)
    task.review_outcome = "approved"
    # Every stage of a person's work would go to the Board, so one approval covers them.
    if task.review_stage + 1 < len(stages(task)) and not task.assignee_user_id:
        record_task_activity(task, actor, "stage_approved", why, details={"stage": task.review_stage})
        task.review_stage += 1
        ask_for_review(task)
    else:
        move(task, Status.DONE, actor, why)
        wait_on_nobody(task)
