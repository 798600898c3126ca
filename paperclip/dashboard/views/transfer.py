"""Importing a company or tasks, and downloading a company."""

import tempfile

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render

from agents.models import MemberRole
from paperclip.dashboard.forms.transfer import PackageUpload, SheetUpload, progress_key
from paperclip.dashboard.pages import company_page, server_admin_page
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.errors import Refusal
from paperclip.transfer.exporting.company import export_company
from paperclip.transfer.progress import latest


@server_admin_page
def import_company(request: HttpRequest) -> HttpResponse:
    form = PackageUpload(request)
    form.submit()
    context = {"form": form, "report": form.report}
    return render(request, "dashboard/transfer/company.html", context, status=422 if form.errors else 200)


@login_required
def import_progress(request: HttpRequest, ticket: str) -> JsonResponse:
    return JsonResponse(latest(progress_key(request, ticket)), headers={"Cache-Control": "no-store"})


@company_page(MemberRole.ADMIN, is_live=False)
def import_tasks(viewer: Viewer) -> HttpResponse:
    form = SheetUpload(viewer.request, viewer.company)
    form.submit()
    return viewer.render("transfer/tasks", form=form, report=form.report)


@company_page(MemberRole.ADMIN, is_live=False)
def export(viewer: Viewer) -> HttpResponseBase:
    if viewer.request.method == "POST":
        file = tempfile.TemporaryFile()  # noqa: SIM115  (the response closes it)
        try:
            package = export_company(actor=viewer.actor, company_id=viewer.company.id)
            package.write_zip(file)
        except Refusal as refusal:
            file.close()
            messages.error(viewer.request, refusal.message)
        else:
            file.seek(0)
            for note in package.notes.all():
                if note.subjects == ["company"]:
                    messages.warning(viewer.request, note.message)
            return FileResponse(file, as_attachment=True, filename=f"{package.name}.zip")
    return viewer.render("transfer/export")
