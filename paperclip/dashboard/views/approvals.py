import uuid

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from paperclip.approvals.facts import facts_of
from paperclip.approvals.models import Approval, ApprovalStatus
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.requests import for_rows
from paperclip.dashboard.viewer import Viewer

PAGE_SIZE, MAX_TASKS = 50, 100


@company_page()
def approval_list(viewer: Viewer) -> HttpResponse:
    """List the undecided approvals, longest waiting first. With `?all`, list all of them, newest first."""
    approvals = for_rows(Approval.objects.filter(company=viewer.company))
    shows_all = "all" in viewer.request.GET
    undecided = approvals.filter(status__in=Approval.UNDECIDED).order_by("status", "id")
    page = Paginator(approvals.order_by("-id") if shows_all else undecided, PAGE_SIZE)
    return viewer.render("approvals/list", page=page.get_page(viewer.request.GET.get("page")), shows_all=shows_all)


@company_page()
def approval_page(viewer: Viewer, approval_id: uuid.UUID) -> HttpResponse:
    approval = get_object_or_404(Approval, company=viewer.company, id=approval_id)
    comments = approval.comments.select_related("agent", "user").order_by("-created_at")
    page = Paginator(comments, PAGE_SIZE).get_page(viewer.request.GET.get("page"))
    facts = facts_of(approval, for_admin=viewer.is_admin)
    effect = facts.pop(0) if approval.status in Approval.UNDECIDED else None
    return viewer.render(
        "approvals/approval",
        approval=approval,
        is_pending=approval.status == ApprovalStatus.PENDING,
        effect=effect,
        facts=facts,
        subject=viewer.agents.get(approval.subject_id) if approval.subject_id else None,
        tasks=viewer.rows(approval.tasks.order_by("number"), MAX_TASKS),
        page=page,
        comments=list(page)[::-1],
    )
