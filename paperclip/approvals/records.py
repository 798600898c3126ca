"""Opening and closing approvals. Hiring and budgets call these; what a decision does is in `services`."""

import uuid
from collections.abc import Iterable
from typing import Any

from django.utils import timezone

from agents.activity import notify_board, record
from agents.actor import Actor, referenced
from agents.db.locking import lock_company
from agents.models import Agent, Wake, WakeSource
from agents.text import TITLE_LIMIT, excerpt
from agents.wakes import send_beat
from paperclip.approvals.models import Approval, ApprovalStatus, Request
from tasks.board_requests import add_request, drop_request
from tasks.editing import post_comment
from tasks.models import Task
from tasks.store import lock_another


def open_approval(actor: Actor, company_id: uuid.UUID, *, title: str, notify: bool = True, **fields: Any) -> Approval:
    approval = Approval.objects.create(
        company_id=company_id,
        title=excerpt(title, TITLE_LIMIT),
        requested_by_user_id=actor.user_id,
        **{"requested_by_agent_id": actor.agent_id} | fields,
    )
    record(actor, "approval.created", approval)
    if notify:
        notify_board(approval, "approval", f"{actor.name} asks for approval: {approval}")
    return approval


def link_tasks(approval: Approval, actor: Actor, task_ids: Iterable[uuid.UUID]) -> None:
    for task_id in sorted(set(task_ids) - set(approval.tasks.values_list("id", flat=True))):
        referenced(Task, approval.company_id, task_id)
        task = lock_another(approval.company_id, task_id)
        add_request(task, actor)
        approval.tasks.add(task)


def conclude(approval: Approval, actor: Actor, status: ApprovalStatus, note: str = "") -> None:
    """Record the Board's word, pass linked tasks back to their assignees, and wake whoever asked."""
    lock_company(approval.company_id)
    was_pending = approval.status == ApprovalStatus.PENDING
    approval.set(status=status, decision_note=note, decided_by_user_id=actor.user_id, decided_at=timezone.now())
    approval.save_changes()
    record(actor, f"approval.{status}", approval, note=note)
    tasks = list(approval.tasks.only("status", "assignee_agent_id").order_by("id"))
    context = {"approvalId": str(approval.id), "approvalStatus": status, "issueIds": [str(task.id) for task in tasks]}
    words = f"{status.label}: {quoted(approval.title)}\n\n{note}".strip()
    tell_requester(approval, f"approval_{status}", context | {"decision": excerpt(words)}, tasks)
    for task in tasks:
        if was_pending:
            drop_request(lock_another(approval.company_id, task.id), actor, decided=True)
        post_comment(actor=actor, task_id=task.id, body=words)


def conclude_about(subject: Any, actor: Actor, approval_type: str, status: ApprovalStatus, note: str = "") -> None:
    """The Board has settled the matter by another route."""
    about = Approval.objects.filter(subject_id=subject.id, type=approval_type, status__in=Approval.UNDECIDED)
    for approval in about:
        conclude(approval, actor, status, note)


def quoted(text: str) -> str:
    """An agent's words inside the Board's comment: as code, they mention nobody and carry no markup."""
    return f"`{' '.join(text.replace('`', ' ').split())}`"


def tell_requester(request: Request, reason: str, context: dict[str, Any], tasks: list[Task]) -> None:
    """With no open task of its own to bring the news, only a wake that ignores the inbox reaches it."""
    agent: Agent | None = request.requested_by_agent
    if agent is None:
        return
    own = next((task for task in tasks if task.assignee_agent_id == agent.id and not task.is_closed), None)
    Wake.objects.create(
        agent=agent,
        source=WakeSource.AUTOMATION,
        reason=reason,
        task_id=own.id if own else None,
        is_manual=own is None,
        context=context,
    )
    send_beat(agent)
