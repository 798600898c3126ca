import uuid

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Min, Prefetch
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from agents.models import MemberRole
from paperclip.dashboard.forms.routines import RoutineForm
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.forms import options_html, time_zones
from paperclip.routines.models import RoutineStatus, Signing, Trigger

PAGE_SIZE, FIRINGS_PER_PAGE = 50, 20


@company_page()
def routine_list(viewer: Viewer) -> HttpResponse:
    archived, routines = "archived" in viewer.request.GET, viewer.company.routines
    chosen = (routines.filter if archived else routines.exclude)(status=RoutineStatus.ARCHIVED)
    rows = (
        chosen.annotate(next_run_at=Min("triggers__next_run_at"))
        .defer("description", "variables")
        .prefetch_related("assignee_agent", Prefetch("triggers", Trigger.objects.defer("secret").order_by("id")))
    )
    page = Paginator(rows.order_by("title", "id"), PAGE_SIZE).get_page(viewer.request.GET.get("page"))
    return viewer.render("routines/list", page=page, archived=archived)


@company_page()
def routine_page(viewer: Viewer, routine_id: uuid.UUID) -> HttpResponse:
    routines = viewer.company.routines.select_related("assignee_agent", "goal", "project", "parent_task")
    routine, posted = get_object_or_404(routines, id=routine_id), viewer.request.POST
    firings = routine.firings.select_related("task").order_by("-created_at")
    return viewer.render(
        "routines/routine",
        routine=routine,
        triggers=routine.triggers.defer("secret").order_by("id"),
        variables=[(variable, posted.get(f"value-{variable['name']}", "")) for variable in routine.variables],
        zones=options_html(time_zones(), posted.get("timezone", viewer.company.timezone)),
        signing_modes=options_html(list(Signing.choices), posted.get("signing_mode")),
        page=Paginator(firings, FIRINGS_PER_PAGE).get_page(viewer.request.GET.get("page")),
    )


@company_page(MemberRole.MEMBER, is_live=False)
def edit_routine(viewer: Viewer, routine_id: uuid.UUID | None = None) -> HttpResponse:
    routine = get_object_or_404(viewer.company.routines, id=routine_id) if routine_id else None
    form = RoutineForm(viewer, routine)
    if not form.submit():
        return viewer.render("routines/edit", form=form, routine=routine)
    messages.success(viewer.request, "Saved the routine." if routine else "Saved. Now add a schedule or a webhook.")
    return redirect(form.row)
