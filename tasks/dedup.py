"""A blocked task costs no runs until there is new context. `blocking.take_as_context` says which comments are that.

`blocked_run_id` means one of two things, and `ready` says which:

- Not ready: the run that blocked the task. It may go on commenting; a later run may not.
- Ready: a run that has commented since the news came, without a checkout. If it ends so, the news is used up
  (`run_ending.still_blocked`).
"""

from agents.actor import Actor
from agents.errors import Conflict
from tasks.models import Status, Task
from tasks.permissions import is_assignee


def give_new_context(task: Task) -> None:
    task.set(ready=True, blocked_run_id=None)


def require_something_new(task: Task, actor: Actor) -> None:
    """An assignee does not get to say again, run after run, that it is still blocked."""
    if not (actor.agent and is_assignee(actor, task)) or task.status != Status.BLOCKED:
        return
    if task.ready:
        task.blocked_run_id = actor.run_id  # unless this run checks it out, the new context is spent
    elif task.blocked_run_id != actor.run_id and not was_asked(task, actor):
        raise no_new_context(task)


def was_asked(task: Task, actor: Actor) -> bool:
    mentions = task.mentions.filter(agent=actor.agent)
    return (mentions.filter(shown_to_run=None) | mentions.filter(shown_to_run_id=actor.run_id)).exists()


def no_new_context(task: Task) -> Conflict:
    return Conflict(
        "no_new_context",
        f"{task.identifier} is blocked and nothing has changed. Leave it: you will be woken when something does.",
        retry=False,
    )
