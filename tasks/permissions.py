"""Who may read, edit, assign and cancel a task. Who may change its status is in `tasks.rules.moves`."""

from collections.abc import Sequence

from django.db.models import OuterRef, Q, QuerySet

from agents.actor import Actor
from agents.models import Agent
from paperclip.lib.db.compiled import by_ids
from paperclip.lib.db.paging import exists_per_row
from paperclip.lib.errors import Conflict, Forbidden
from tasks.models import Party, Status, Task


def takers(task: Task) -> list[Agent]:
    """Return the agents that could check the task out: its assignee, or the agents that it is offered to."""
    if task.is_assigned:
        return [task.assignee_agent] if task.assignee_agent else []
    return by_ids(Agent, task.offered_to_ids)


def is_assignee(actor: Actor, task: Task) -> bool:
    if actor.agent:
        return task.assignee_agent_id == actor.agent.id
    return actor.user is not None and task.assignee_user_id == actor.user.id


def is_holder(actor: Actor, task: Task) -> bool:
    in_this_run = task.checkout_run_id is not None and task.checkout_run_id == actor.run_id
    return task.status == Status.IN_PROGRESS and is_assignee(actor, task) and (in_this_run or not actor.agent)


def is_creator(actor: Actor, task: Task) -> bool:
    return actor.agent is not None and task.created_by_agent_id == actor.agent.id


def is_or_was_assignee(actor: Actor, task: Task) -> bool:
    """Past assignees count too. Otherwise an agent could avoid an assignee's limits by handing the task on and back."""
    return actor.agent_id in (*task.past_assignee_ids, *task.offered_to_ids)


def oversees(actor: Actor, task: Task) -> bool:
    return actor.has_full_access or (bool(agents := takers(task)) and all(map(actor.require_agent().is_above, agents)))


def owns_parent(actor: Actor, task: Task) -> bool:
    return task.parent is not None and is_assignee(actor, task.parent)


def requested_or_manages(actor: Actor, task: Task) -> bool:
    """Return whether the actor asked for the work, or manages whoever does it."""
    return is_creator(actor, task) or oversees(actor, task) or owns_parent(actor, task)


def owns_escalation(actor: Actor, task: Task) -> bool:
    """Return whether the task is escalated to the actor or to an agent below it. This is always true for the Board."""
    if actor.agent is None:
        return True
    with_an_agent = task.is_escalated and task.waiting_on == Party.AGENT
    return with_an_agent and not is_assignee(actor, task) and actor.agent.includes(task.waiting_agent)


def require_reader(actor: Actor, task: Task) -> None:
    """Whoever may read a task may also comment on it."""
    obvious = actor.has_full_access or is_assignee(actor, task) or is_creator(actor, task)
    if not obvious and not visible_to(actor, Task.objects.filter(id=task.id)).exists():
        raise Forbidden("not_visible", f"{task.identifier} is not yours to see. Work from your inbox.")


def require_editor(actor: Actor, task: Task) -> None:
    if not is_assignee(actor, task) and not requested_or_manages(actor, task):
        raise Forbidden("not_yours", f"{task.identifier} is not yours to change. Comment on it instead.")


def require_not_assignee(actor: Actor, task: Task, to_do: str) -> None:
    if is_or_was_assignee(actor, task):
        raise Forbidden("assignee_restricted", f"An assignee, past or present, cannot {to_do}. Ask your manager.")


def require_no_tripped_breaker(actor: Actor, task: Task) -> None:
    if task.breaker and task.status == Status.BLOCKED and not owns_escalation(actor, task):
        raise Conflict(
            "escalated", f"A breaker stopped {task.identifier}. Leave it until that is answered.", retry=False
        )


def may_assign(actor: Actor, task: Task, agents: Sequence[Agent], *, to_person: bool) -> bool:
    """Return whether the actor may give the task to these agents or to a person. With neither, it is unassigned."""
    if actor.has_full_access:
        return True
    me = actor.require_agent()
    own = is_assignee(actor, task)
    if not agents and not to_person:
        return not own and requested_or_manages(actor, task)
    if owns_parent(actor, task):
        return True
    if to_person:
        return own and me.reports_to_id is None
    if own and [agent.id for agent in agents] == [me.reports_to_id]:
        return True
    new_work = is_creator(actor, task) and not task.is_assigned_or_offered
    return (own or new_work or oversees(actor, task)) and all(map(me.includes, agents))


def may_cancel(actor: Actor, task: Task) -> bool:
    if actor.has_full_access:
        return True
    me = actor.require_agent()
    if not task.is_cross_team:
        return is_assignee(actor, task) or is_creator(actor, task) or oversees(actor, task)
    if me.id == task.requester_id or me.is_above(task.receiver):
        return True
    # A receiver does not gain the right by passing the task down to a report.
    return oversees(actor, task) and not (task.receiver and task.receiver.includes(me))


def require_canceller(actor: Actor, task: Task) -> None:
    if may_cancel(actor, task):
        return
    if task.is_cross_team:
        raise Forbidden(
            "cross_team_cancel",
            f"Another team asked for {task.identifier}, so you cannot cancel it."
            " Assign it to your manager, with a comment.",
        )
    raise Forbidden("not_yours", f"{task.identifier} is not yours to cancel. Say why in a comment.")


def involving(actor: Actor) -> Q:
    """Match tasks that the actor created or takes part in, and tasks assigned or offered to it or its reports."""
    if actor.has_full_access:
        return Q()
    me = actor.require_agent()
    team = me.subtree_ids()
    return (
        Q(assignee_agent_id__in=team)
        | Q(offered_to_ids__overlap=team)
        | Q(created_by_agent_id=me.id)
        | Q(participant_ids__contains=[me.id])
    )


def readable(involved: Q) -> Q:
    """Match the `involved` tasks and their children, blockers and ancestors.

    Rows are tested singly, so old tasks add no cost.
    """
    mine, subtasks = Task.objects.filter(involved), Task.objects.filter(parent_id=OuterRef("id"))
    is_child = Q(parent__isnull=False) & exists_per_row(mine.filter(id=OuterRef("parent_id")))
    is_blocker = exists_per_row(mine.filter(dependencies__blocker_id=OuterRef("id")))
    is_ancestor = exists_per_row(subtasks) & exists_per_row(
        mine.filter(parent__isnull=False, ancestor_ids__contains=[OuterRef("id")])
    )
    return involved | Q(has_links=True) & (is_child | is_blocker | is_ancestor)


def visible_to(actor: Actor, tasks: QuerySet[Task]) -> QuerySet[Task]:
    return actor.scope(tasks if actor.has_full_access else tasks.filter(readable(involving(actor))))


def person_must_explain(task: Task, to: Status) -> bool:
    """Return whether the move blocks, cancels, reopens or requests changes. A person must give a reason for those."""
    sends_back = to == Status.TODO and (task.is_closed or task.status == Status.IN_REVIEW)
    return sends_back or to in (Status.BLOCKED, Status.CANCELLED)
