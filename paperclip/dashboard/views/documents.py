from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from agents.models import MemberRole
from paperclip.dashboard.forms.documents import DocumentForm
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer
from paperclip.dashboard.views.task import find_task
from paperclip.lib.errors import NotFound

REVISIONS_PER_PAGE = 20


@company_page()
def document_page(viewer: Viewer, ref: str, key: str) -> HttpResponse:
    """Show the latest revision, or the one whose number is in `?revision=`."""
    task = find_task(viewer, ref)
    document = get_object_or_404(task.documents, key=key)
    if document.removed_at:
        return viewer.render("materials/removed", task=task, document=document)
    revisions = document.revisions.select_related("agent", "user").order_by("-number")
    number = viewer.request.GET.get("revision", "")
    if number and not (number.isascii() and number.isdigit() and len(number) < 10):
        raise NotFound("revision")
    return viewer.render(
        "materials/document",
        task=task,
        document=document,
        shown=get_object_or_404(revisions, number=number) if number else revisions.get(id=document.latest_id),
        page=Paginator(revisions.defer("body"), REVISIONS_PER_PAGE).get_page(viewer.request.GET.get("page")),
    )


@company_page(MemberRole.MEMBER, is_live=False)
def edit_document(viewer: Viewer, ref: str, key: str = "") -> HttpResponse:
    task = find_task(viewer, ref)
    form = DocumentForm(viewer, task, get_object_or_404(task.documents, key=key) if key else None)
    if form.submit():
        return redirect(form.row)
    return viewer.render("materials/edit_document", form=form, task=task, document=form.row)
