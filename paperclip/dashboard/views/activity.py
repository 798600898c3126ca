from django.http import HttpResponse

from agents.changes import with_names
from agents.models import Activity
from paperclip.dashboard import history
from paperclip.dashboard.filters import ActivityFilter
from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer

PAGE_SIZE = 50


@company_page()
def activity(viewer: Viewer) -> HttpResponse:
    """Show the history. It is paged by id, so that new entries do not shift an older page."""
    filters = ActivityFilter(viewer, Activity.objects.filter(company=viewer.company))
    rows = list(filters.rows.order_by("-id")[: PAGE_SIZE + 1])
    events = [history.describe(viewer, row) for row in with_names(rows[:PAGE_SIZE])]
    older = rows[PAGE_SIZE - 1].id if len(rows) > PAGE_SIZE else None
    return viewer.render("activity", filters=filters, events=events, older=older)
