"""The order of an agent's inbox. The inbox's query and the indexes that serve it are both made from this."""

from django.db.models import Case, F, Q, When
from django.db.models.expressions import Combinable

from tasks.models.choices import Status, WaitReason

ACTIONS = ("continue", "unblock", "review", "resume", "start", "reply")
WITHIN_ACTION = [F("priority_rank"), F("created_at")]


def rank(cases: dict[str, Q], *, otherwise: str) -> Case:
    """The place in ACTIONS of the first action whose condition holds."""
    whens = [When(condition, then=ACTIONS.index(action)) for action, condition in cases.items()]
    return Case(*whens, default=ACTIONS.index(otherwise))


# These rank a task that is assigned or offered to the agent, and one that is escalated to it.
WORK_RANK = rank({"continue": Q(status=Status.IN_PROGRESS), "resume": Q(status=Status.BLOCKED)}, otherwise="start")
HELP_RANK = rank({"review": Q(waiting_reason=WaitReason.REVIEW)}, otherwise="unblock")

WORK_ORDER: list[Combinable] = [WORK_RANK, *WITHIN_ACTION]
HELP_ORDER: list[Combinable] = [HELP_RANK, *WITHIN_ACTION]
