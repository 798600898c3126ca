"""Finishes a task, by its holder or by its reviewer's approval, after the checks that both must pass."""

from agents.actor import Actor
from paperclip.lib.errors import Invalid
from tasks.models import Delivery, ReviewWish, Status, Task, stages
from tasks.models.comments import Why
from tasks.queries.links import open_work
from tasks.queries.lookup import has_repository
from tasks.rules.gates import queue_at, submit
from tasks.rules.lifecycle import move, record_task_activity
from tasks.rules.review import ask_for_review
from tasks.rules.waiting import wait_on_nobody, wait_on_reviewer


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


def needs_review(task: Task) -> bool:
    return task.review_outcome == "changes_requested" or bool(stages(task)) or task.company.require_review


def finish(task: Task, actor: Actor, why: Why, *, wants_review: bool) -> None:
    """Finish the task for its holder. It goes to its gates, or to review if one is needed, and otherwise to `done`."""
    require_may_finish(task, actor)
    if has_repository(task):
        move(task, Status.IN_REVIEW, actor, why, delivery=Delivery.CHECKS)
        task.review_stage = 0
        submit(task, actor.run_id, ReviewWish.ALWAYS if wants_review else "")
    elif wants_review or needs_review(task):
        move(task, Status.IN_REVIEW, actor, why)
        task.review_stage = 0
        ask_for_review(task)
    else:
        complete(task, actor, why)


def approve(task: Task, actor: Actor, why: Why) -> None:
    require_may_finish(task, actor)
    if not task.delivery and has_repository(task):
        # It went to review before its project had a repository, so nobody has been shown its code.
        record_task_activity(task, actor, "stage_approved", why, details={"stage": task.review_stage})
        task.set(review_outcome="approved", review_stage=0)
        submit(task, None, ReviewWish.IF_CHANGED)
        return
    task.review_outcome = "approved"
    if task.delivery and actor.user:
        task.branch.needs_person = False
        task.branch.save_changes()
    # Every stage of a person's work would go to the Board, so one approval covers them.
    if task.review_stage + 1 < len(stages(task)) and not task.assignee_user_id:
        record_task_activity(task, actor, "stage_approved", why, details={"stage": task.review_stage})
        task.review_stage += 1
        ask_for_review(task)
    elif task.delivery and task.branch.head and not task.branch.landed_at:
        details = {"stage": task.review_stage, "commit": task.branch.head}
        record_task_activity(task, actor, "stage_approved", why, details=details)
        pass_review(task)
    else:
        complete(task, actor, why, task.delivery and (Delivery.LANDED if task.branch.landed_at else Delivery.UNCHANGED))


def pass_review(task: Task) -> None:
    """The task's code needs no more review, unless it changes a protected path and no person has agreed."""
    if task.branch.needs_person:
        task.delivery = Delivery.REVIEW
        wait_on_reviewer(task, None)
    else:
        queue_at(task, Delivery.LANDING)


def complete(task: Task, actor: Actor, why: Why, delivery: str = "") -> None:
    move(task, Status.DONE, actor, why, delivery=delivery)
    wait_on_nobody(task)
