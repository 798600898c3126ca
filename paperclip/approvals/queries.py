import uuid

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.actor import Actor
from paperclip.approvals.models import Approval, Question, QuestionStatus
from paperclip.lib.errors import Forbidden
from tasks.models import OPEN, Status


def visible_approvals(actor: Actor, approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """An agent sees what it and its reports asked for, and what its own tasks wait on."""
    if actor.has_full_access:
        return actor.scope(approvals)
    me = actor.require_agent()
    on_own_tasks = Approval.tasks.through.objects.filter(task__assignee_agent=me).values("approval_id")
    asked = Q(requested_by_agent=me) | Q(requested_by_agent__ancestor_ids__contains=[me.id])
    return approvals.filter(asked | Q(id__in=on_own_tasks))


def read_approval(actor: Actor, approval_id: uuid.UUID) -> Approval:
    approval = actor.get(Approval, approval_id)
    if not actor.has_full_access and not visible_approvals(actor, Approval.objects.filter(id=approval_id)).exists():
        raise Forbidden("not_visible", "This approval is not yours to see.")
    return approval


def unneeded_approvals() -> QuerySet[Approval]:
    """Return the undecided approvals that have tasks, all of which are cancelled."""
    links = Approval.tasks.through.objects.filter(approval_id=OuterRef("id"))
    needed = links.exclude(task__status=Status.CANCELLED)
    return Approval.objects.filter(Exists(links), ~Exists(needed), status__in=Approval.UNDECIDED)


def pending_questions(company_id: uuid.UUID) -> QuerySet[Question]:
    return Question.objects.filter(company_id=company_id, status=QuestionStatus.PENDING, task__status__in=OPEN)
