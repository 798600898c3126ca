"""The order of an agent's inbox. Both the inbox query and its indexes are built from these expressions."""

from django.db.models import Case, F, Q, When
from django.db.models.expressions import Combinable

from tasks.models.choices import Status, WaitReason

ACTIONS = ("continue", "unblock", "review", "resume", "start", "reply")
WITHIN_ACTION = [F("priority_rank"), F("created_at")]


def rank(cases: dict[str, Q], *, otherwise: str) -> Case:
    """Return the position in ACTIONS of the first action whose condition holds."""
    whens = [When(condition, then=ACTIONS.index(action)) for action, condition in cases.items()]
    return Case(*whens, default=ACTIONS.index(otherwise))


# WORK_RANK is for a task that is assigned or offered to the agent, and HELP_RANK for one that is escalated to it.
WORK_RANK = rank({"continue": Q(status=Status.IN_PROGRESS), "resume": Q(status=Status.BLOCKED)}, otherwise="start")
HELP_RANK = rank({"review": Q(waiting_reason=WaitReason.REVIEW)}, otherwise="unblock")

WORK_ORDER: list[Combinable] = [WORK_RANK, *WITHIN_ACTION]
HELP_ORDER: list[Combinable] = [HELP_RANK, *WITHIN_ACTION]
