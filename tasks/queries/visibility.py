"""Which tasks, and which history, an agent may read. The Board and the CEO read everything in their company."""

from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import F, Func, OuterRef, Q, QuerySet, UUIDField

from agents.actor import Actor
from agents.models import Activity, Company
from paperclip.lib.db.compiled import AnyOf
from paperclip.lib.db.paging import exists_per_row, has_many_matches
from tasks.models import Dependency, Task
from tasks.permissions import involving, readable

HISTORY_FOR_AGENTS = ("goal", "project", "label")
HISTORY_FOR_THE_CEO = ("issue", "agent", "heartbeat", "approval", "routine")
FETCH_PENALTY = 5  # Fetching a task also fetches its linked tasks, and all of them are then sorted.


def candidate_ids_if_few(involved: Q, wanted: int) -> QuerySet[Task, Any] | None:
    """Return the ids of tasks that might be `readable`. Return None if there are so many that any page has some."""
    mine = Task.objects.filter(involved)
    if has_many_matches(mine, wanted // FETCH_PENALTY):
        return None
    linked = mine.filter(has_links=True)
    return mine.values("id").union(
        Task.objects.filter(parent_id__in=linked.values("id")).values("id"),
        Dependency.objects.filter(task_id__in=linked.values("id")).values("blocker_id"),
        linked.values(above=Func(F("ancestor_ids"), function="unnest", output_field=UUIDField())),
        all=True,
    )


def visible_tasks(actor: Actor, company: Company, wanted: int) -> QuerySet[Task]:
    """Return the company's tasks that the actor may read. `wanted` is how many rows the caller will read."""
    tasks = Task.objects.filter(company_id=company.id)
    if actor.has_full_access:
        return tasks
    involved = involving(actor)
    if (candidates := candidate_ids_if_few(involved, wanted)) is not None:
        tasks = tasks.filter(id__in=candidates)
    return tasks.filter(readable(involved))


def visible_history(actor: Actor, company: Company, wanted: int) -> QuerySet[Activity]:
    history, me = Activity.objects.filter(company_id=company.id), actor.agent
    if me is None:
        return history
    if me.is_ceo:
        return history.filter(entity_type__in=(*HISTORY_FOR_AGENTS, *HISTORY_FOR_THE_CEO))
    involved = involving(actor)
    tasks = Task.objects.filter(readable(involved))
    of_the_rest = ~Q(entity_type="issue") & (Q(entity_type__in=HISTORY_FOR_AGENTS) | Q(agent=me) | Q(entity_id=me.id))
    if (candidates := candidate_ids_if_few(involved, wanted)) is None:
        return history.filter(of_the_rest | exists_per_row(tasks.filter(id=OuterRef("entity_id"))))
    of_tasks = Activity.objects.filter(entity_id__in=tasks.filter(id__in=candidates).values("id"))
    ids = history.filter(of_the_rest).values("id").union(of_tasks.values("id"), all=True)
    return history.filter(AnyOf(F("id"), ArraySubquery(ids)))
