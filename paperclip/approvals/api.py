import uuid
from collections.abc import Callable

import django_filters
from django.db.models import QuerySet

from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from paperclip.approvals import serializers
from paperclip.approvals.models import Approval, ApprovalComment, ApprovalStatus, ApprovalType, Question
from paperclip.approvals.queries import read_approval, visible_approvals
from paperclip.approvals.serializers import ApprovalSerializer, QuestionSerializer
from paperclip.approvals.services import approvals, questions
from paperclip.lib.rest.lists import OneOf
from paperclip.lib.rest.serializers import Ok
from tasks.api.tasks import TASK
from tasks.models import Task
from tasks.permissions import visible_to
from tasks.queries.lookup import read_task, task_id_of
from tasks.serializers.replies import TaskSerializer

APPROVAL = "approvals/<uuid:approval_id>"


class ApprovalFilter(django_filters.FilterSet):
    status = OneOf(choices=ApprovalStatus.choices)
    type = OneOf(choices=ApprovalType.choices)

    class Meta:
        model = Approval
        fields: list[str] = []


@api.get(f"{COMPANY}/approvals", reply=ApprovalSerializer, page=100, filters=ApprovalFilter)
def list_approvals(call: Call, company_id: uuid.UUID) -> QuerySet[Approval]:
    """Newest first."""
    company = call.actor.get(Company, company_id)
    return visible_approvals(call.actor, Approval.objects.filter(company=company)).order_by("-id")


@api.post(f"{COMPANY}/approvals", body=serializers.ApprovalBody, reply=ApprovalSerializer, status=201)
def request_approval(call: Call, company_id: uuid.UUID) -> Approval:
    """Linked tasks wait on the Board until it decides."""
    return approvals.request_approval(actor=call.actor, company_id=company_id, **call.body)


@api.get(APPROVAL, reply=ApprovalSerializer)
def get_approval(call: Call, approval_id: uuid.UUID) -> Approval:
    return read_approval(call.actor, approval_id)


@api.get(f"{APPROVAL}/issues", reply=TaskSerializer, page=100)
def list_approval_tasks(call: Call, approval_id: uuid.UUID) -> QuerySet[Task]:
    return visible_to(call.actor, read_approval(call.actor, approval_id).tasks.order_by("number"))


@api.post(f"{APPROVAL}/resubmit", body=serializers.Resubmission, reply=ApprovalSerializer)
def resubmit_approval(call: Call, approval_id: uuid.UUID) -> Approval:
    return approvals.resubmit_approval(actor=call.actor, approval_id=approval_id, **call.body)


@api.get(f"{APPROVAL}/comments", reply=serializers.ApprovalCommentSerializer, page=100)
def list_approval_comments(call: Call, approval_id: uuid.UUID) -> QuerySet[ApprovalComment]:
    """Oldest first."""
    return read_approval(call.actor, approval_id).comments.order_by("created_at")


@api.post(
    f"{APPROVAL}/comments",
    body=serializers.ApprovalCommentBody,
    reply=serializers.ApprovalCommentSerializer,
    status=201,
)
def comment_on_approval(call: Call, approval_id: uuid.UUID) -> ApprovalComment:
    return approvals.comment_on_approval(actor=call.actor, approval_id=approval_id, **call.body)


@api.get(f"{TASK}/approvals", reply=ApprovalSerializer, page=100)
def list_task_approvals(call: Call, ref: str) -> QuerySet[Approval]:
    return visible_approvals(call.actor, read_task(call.actor, ref).approvals.order_by("-id"))


@api.post(f"{TASK}/approvals", body=serializers.ApprovalLink, reply=ApprovalSerializer, status=201)
def link_approval(call: Call, ref: str) -> Approval:
    return approvals.link_approval(actor=call.actor, task_id=read_task(call.actor, ref).id, **call.body)


@api.delete(f"{TASK}/approvals/<uuid:approval_id>", reply=Ok)
def unlink_approval(call: Call, ref: str, approval_id: uuid.UUID) -> dict[str, bool]:
    approvals.unlink_approval(actor=call.actor, task_id=read_task(call.actor, ref).id, approval_id=approval_id)
    return {"ok": True}


@api.get(f"{TASK}/interactions", reply=QuestionSerializer, page=100)
def list_questions(call: Call, ref: str) -> QuerySet[Question]:
    """Oldest first."""
    return read_task(call.actor, ref).questions.order_by("id")


@api.post(f"{TASK}/interactions", body=serializers.QuestionBody, reply=QuestionSerializer, status=201)
def ask_question(call: Call, ref: str) -> Question:
    """The task waits on the Board until it answers. The answer comes as a comment, and wakes the assignee."""
    return questions.ask(actor=call.actor, task_id=task_id_of(call.actor, ref), **call.body)


def declare_answer(service: Callable[..., Question], body: type) -> None:
    def resolve(call: Call, ref: str, question_id: uuid.UUID) -> Question:
        return service(actor=call.actor, task_id=task_id_of(call.actor, ref), question_id=question_id, **call.body)

    resolve.__name__ = f"{service.__name__}_question"
    api.post(f"{TASK}/interactions/<uuid:question_id>/{service.__name__}", body=body, reply=QuestionSerializer)(resolve)


declare_answer(questions.accept, serializers.Acceptance)
declare_answer(questions.respond, serializers.Answers)
declare_answer(questions.reject, serializers.Declining)
declare_answer(questions.withdraw, serializers.Declining)
