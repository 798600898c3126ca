import itertools
import uuid
from collections import defaultdict
from operator import itemgetter

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect

from agents.changes import with_names
from agents.models import Activity, MemberRole, Run
from paperclip.adapters.run_log import log_entries, log_size
from paperclip.dashboard import history
from paperclip.dashboard.costs.spend import spent_by
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer
from paperclip.heartbeats.queries import refusal_lines
from paperclip.lib.text import printable

TAIL = 100_000
MAX_EVENTS = 200


def with_tasks(runs: list[Run]) -> list[tuple[Run, list[str]]]:
    """Return each run with the names of the tasks that it touched."""
    names: dict[uuid.UUID | None, dict[uuid.UUID, str]] = defaultdict(dict)
    touched = Activity.objects.filter(run__in=runs, entity_type="issue").order_by("id")
    for run_id, task_id, name in touched.values_list("run_id", "entity_id", "entity_name"):
        names[run_id][task_id] = name
    return [(run, list(names[run.id].values())) for run in runs]


def log_tail(run: Run) -> tuple[list[tuple[str, str]], bool]:
    """Return the end of the log as (stream, text) pairs, and whether more came before it."""
    chunks = run.log_chunks.filter(end__gt=max(log_size(run) - TAIL, 0)).order_by("end")
    offset = chunks.values_list("start", flat=True).first() or 0
    streams = itertools.groupby(log_entries(run, offset), itemgetter("stream"))
    parts = [(stream, "".join(entry["chunk"] for entry in entries)) for stream, entries in streams]
    is_cut = offset > 0 or any(len(text) > TAIL for _, text in parts)
    return [(stream, printable(text[-TAIL:])) for stream, text in parts], is_cut


@company_page()
def run_page(viewer: Viewer, ref: str, run_id: uuid.UUID) -> HttpResponse:
    """The id alone finds the run, so a link still works after the agent is renamed."""
    run = get_object_or_404(viewer.company.runs, id=run_id)
    run.agent = viewer.agents[run.agent_id]
    rows = list(Activity.objects.filter(run=run).order_by("id")[:MAX_EVENTS])
    touched = viewer.company.tasks.filter(id__in={row.entity_id for row in rows}).order_by("number")
    log, is_cut = log_tail(run) if viewer.is_member else ([], False)
    events = [history.describe(viewer, row) for row in with_names(rows)]
    return viewer.render(
        "agents/run",
        run=run,
        log=log,
        is_cut=is_cut,
        refusals=refusal_lines(run) if viewer.is_member else [],
        events=events,
        tasks=viewer.rows(touched, MAX_EVENTS),
        spent=spent_by(run),
    )


@company_page(is_live=False)
def run_link(viewer: Viewer, run_id: uuid.UUID) -> HttpResponse:
    return redirect(get_object_or_404(viewer.company.runs, id=run_id))


@company_page(MemberRole.MEMBER, is_live=False)
def run_log(viewer: Viewer, run_id: uuid.UUID) -> StreamingHttpResponse:
    run = get_object_or_404(viewer.company.runs, id=run_id)
    if run.log_expired_at:
        return StreamingHttpResponse(["The log has expired.\n"], content_type="text/plain", status=410)
    text = (printable(entry["chunk"]) for entry in log_entries(run))
    return StreamingHttpResponse(text, content_type="text/plain; charset=utf-8")
