"""Ctrl-K: jump to a page, an agent, a goal, a project or a task."""

from dataclasses import dataclass

from django.http import HttpResponse
from django.urls import resolve, reverse

from paperclip.dashboard.pages import company_page
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.text import fold
from tasks.models import Task
from tasks.queries.lookup import identifier_in
from tasks.queries.search import newest_matches, terms

PAGES: list[tuple[str, str, str, dict[str, str]]] = [
    ("overview", "Overview", "overview", {}),
    ("tasks", "Tasks", "tasks", {}),
    ("board", "Board", "tasks", {"view": "board"}),
    ("plus", "New task", "new-task", {}),
    ("goal", "Goals", "goals", {}),
    ("project", "Projects", "projects", {}),
    ("agents", "Agents", "agents", {}),
    ("costs", "Costs and budgets", "costs", {}),
    ("activity", "Activity", "activity", {}),
    ("settings", "Settings", "settings", {}),
    ("approval", "Approvals", "approvals", {}),
    ("repeat", "Routines", "routines", {}),
    ("plus", "New goal", "new-goal", {}),
    ("plus", "New project", "new-project", {}),
    ("code", "Connect a repository", "connect-project", {}),
    ("plus", "Hire an agent", "new-agent", {}),
    ("agents", "Board members", "members", {}),
    ("person", "Your account and password", "account", {}),
]
MAX_PLACES, MAX_TASKS, LONGEST_QUERY = 10, 8, 200


@dataclass
class Place:
    icon: str
    name: str
    url: str
    kind: str = ""


def may_open(viewer: Viewer, route: str) -> bool:
    return viewer.actor.has_role(viewer.company.id, vars(resolve(viewer.url(route)).func)["role"])


def places(viewer: Viewer) -> list[Place]:
    allowed = (page for page in PAGES if may_open(viewer, page[2]))
    others = (company for company in viewer.companies if company != viewer.company)
    overview, *pages = (Place(icon, name, viewer.url(route, **query)) for icon, name, route, query in allowed)
    return [
        overview,
        Place("inbox", "Needs you", f"{overview.url}#needs-you"),
        *pages,
        *[Place("admin", "Admin", reverse("admin:index"))] * viewer.is_member,
        *(Place("person", agent.name, agent.get_absolute_url(), "Agent") for agent in viewer.agents.values()),
        *(Place("goal", goal.title, goal.get_absolute_url(), "Goal") for goal in viewer.goals.values()),
        *(Place("project", one.name, one.get_absolute_url(), "Project") for one in viewer.projects.values()),
        *(Place("overview", company.name, company.get_absolute_url(), "Company") for company in others),
    ]


def found_tasks(viewer: Viewer, text: str) -> list[Task]:
    """Return the task with that number or identifier, or else the newest tasks that have the words."""
    tasks, identifier = viewer.company.tasks.all(), identifier_in(text, viewer.company.task_prefix)
    if identifier and (exact := viewer.rows(tasks.filter(identifier=identifier), 1)):
        return exact
    return viewer.rows(newest_matches(tasks, text)[0].order_by("-number"), MAX_TASKS) if terms(text) else []


@company_page(is_live=False)
def search(viewer: Viewer) -> HttpResponse:
    text = viewer.request.GET.get("q", "").strip()[:LONGEST_QUERY]
    words = terms(text)
    named = [place for place in places(viewer) if all(word in fold(place.name) for word in words)]
    template = "parts/results" if "HX-Request" in viewer.request.headers else "search"
    return viewer.render(template, text=text, places=named[:MAX_PLACES], tasks=found_tasks(viewer, text))
