"""Everything that can be read, found by walking the URL map, the filters of each list, and the admin."""

import uuid
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlencode

from django import forms
from django.contrib import admin
from django.contrib.admin.templatetags.admin_list import result_headers
from django.urls import reverse
from django.utils import timezone

from agents.models import Run
from paperclip.dashboard.costs.tables import REPORTS
from tests.access.things import ENDPOINTS, address, things_of
from tests.admin.support import TASKS, page_of
from tests.benchmarks.timing import Caller
from tests.pages.support import Member, html_addresses

SEARCHES = ["customers", "staging", "pricing", "audit invoice", "dang nhap", "zebra", "zebra customers", "s", "unheard"]
TEXTS = {
    "q": SEARCHES,
    "billingcode": ["team-1"],
    "entitytype": ["issue", "goal"],
    "action": ["issue.created", "goal.created"],
    "task": ["ACME-1"],
    "parent": ["ACME-2"],
}
MAX_CHOICES = 8


@dataclass(frozen=True)
class Read:
    who: str
    caller: Caller
    url: str


class Values:
    """For a filter, values that match much, little and nothing."""

    def __init__(self, world):
        company = world.company
        self.user, self.task = world.user, company.tasks.get(number=1)
        self.ids = {
            "agent": [world.backend.id, world.cmo.id],
            "reportsto": [world.cto.id],
            "goal": [company.goals.get(title="Grow market 1").id],
            "project": [company.projects.get(name="Project 1").id],
            "label": [company.labels.get(name="Label 1").id],
            "run": [company.runs.earliest("created_at").id],
            **{name: [company.tasks.get(number=2).id] for name in ("parent", "descendant", "issue", "entity")},
        }

    def of(self, name, field):
        name, now = name.lower().replace("_", ""), timezone.now()
        if isinstance(field, forms.ChoiceField):
            return some([value for value, _ in field.choices if value])
        if isinstance(field, forms.UUIDField):
            known = [pk for kind, ids in self.ids.items() if kind in name for pk in ids]
            return [*known, uuid.UUID(int=1), "null"]
        if isinstance(field, forms.DateTimeField | forms.DateField):
            moments = [now - timedelta(days=days) for days in (1, 365, 729)]
            return [at.isoformat() if isinstance(field, forms.DateTimeField) else at.date() for at in moments]
        if isinstance(field, forms.IntegerField):
            return [self.user.id, 999_999]
        if isinstance(field, forms.BooleanField):
            return ["true", "false"]
        return [*TEXTS[name], "nothing"]

    def queries(self, fields):
        return [{name: value} for name, field in fields.items() for value in self.of(name, field)]


def some(choices):
    """The first are the commonest, and the last are rare or special."""
    return choices if len(choices) <= MAX_CHOICES else [*choices[:2], *choices[-3:]]


def variants(url, queries):
    return [url, *(f"{url}?{urlencode(query)}" for query in queries)]


def api_reads(world, values):
    """By the Board, by a manager of most agents, by a busy agent and by one that has had a single task."""
    things, newcomer = things_of(world), world.hire("Newcomer", world.cmo)
    world.task(newcomer)
    agents = {"manager": world.cto, "agent": world.frontend, "newcomer": newcomer}
    callers = {"Board": world.board, **{who: world.run(agent) for who, agent in agents.items()}}
    Run.objects.exclude(lease_expires_at=None).update(lease_expires_at=timezone.now() + timedelta(days=1))
    urls = [f"/api/issues/{values.task.id}/{part}" for part in ("comments", "activity", "runs", "heartbeat-context")]
    for route, endpoint in ENDPOINTS:
        if endpoint.method == "get" and not route.endswith("/content"):
            filters = endpoint.filters.base_filters if endpoint.filters else {}
            queries = values.queries({name: one.field for name, one in filters.items()})
            queries += [{"offset": 5000}] * bool(endpoint.page)
            urls += variants(f"/api/{address(route, things)}", queries)
    return [Read(who, Caller.bearing(api.token), url) for who, api in callers.items() for url in urls]


def page_reads(world, values):
    client, home, goal = Member(world.user), world.company.get_absolute_url(), values.ids["goal"][0]
    views = {
        "issues": [{"view": "board"}, {"group": "priority"}, {"group": "goal"}, {"page": 100}, {"page": 10**6}],
        "costs": [{"period": period, "by": report} for period in ("30d", "all") for report in REPORTS],
        "search": [{"q": text} for text in (*SEARCHES, "512")],
    }
    views["issues"] += [{"view": "board", "goal": goal}, {"view": "board", "q": "audit invoice"}]
    views["costs"] += [{"period": "all", "by": by, "goal": goal} for by in ("goal", "task")]
    urls = [f"{home}goals/{goal}"]
    for url in html_addresses(values.task, world.company.runs.filter(status="succeeded").latest("created_at")).values():
        filters = None if "?" in url else (client.get(url).context or {}).get("filters")
        queries = values.queries(filters.form.fields) if filters else []
        urls += variants(url, queries + views.get(url.removeprefix(home), []))
    return [Read("page", Caller.signed_in(client), url) for url in urls]


def admin_reads(world, values):
    client = Member(world.user)
    urls = [reverse("admin:index"), page_of(TASKS, values.task)]
    for model in admin.site._registry:
        url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        if (response := client.get(url)).status_code == 200:
            listed = response.context["cl"]
            choices = {spec.parameter_name: spec.lookup_choices for spec in listed.filter_specs}
            queries = [{name: value} for name, options in choices.items() for value, _ in some(options)]
            columns = [number for number, header in enumerate(result_headers(listed)) if header["sortable"]]
            queries += [{"o": f"{sign}{column}"} for column in columns for sign in ("", "-")]
            queries += [{"q": text} for text in SEARCHES if listed.search_fields]
            urls += variants(url, [*queries, {"p": listed.paginator.num_pages}])
    return [Read("admin", Caller.signed_in(client), url) for url in urls]


def all_reads(world):
    values = Values(world)
    return [*api_reads(world, values), *page_reads(world, values), *admin_reads(world, values)]
