"""Finds every form and button from the URL map and the admin, and sends each twice, stale, and as each role."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from html.parser import HTMLParser

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import resolve, reverse
from django.utils import timezone

from agents.forms.action import Action
from agents.models import Agent, MemberRole
from goals.models import Project
from paperclip.adapters.models import CoolDown
from paperclip.adapters.registry import account_of
from paperclip.dashboard import urls as pages
from paperclip.notifications.models import Channel
from paperclip.routines.models import Routine
from tests.access.things import UNUSED_PORT, address, things_of, undone
from tests.notifications.support import Endpoint
from tests.pages.code import changes_url, held, shop
from tests.pages.support import Member, crowd, url_of
from tests.requests import put_document
from tests.workspaces.conftest import own_data, repository  # noqa: F401
from tests.world import BRIEF, ok

pytestmark = pytest.mark.slow

# These tables change on any visit, or hold the first replies themselves.
BOOKKEEPING = ("django_session", "dashboard_visit", "agents_idempotentreply")
PASSWORD = "a long and unusual phrase"
# What a person types where any text will not do.
TYPED = {
    "cron_expression": "0 9 * * 1",
    "process.command": "true",
    "workspace_path": "/srv/site",
    "context": BRIEF,
    "key": "notes",
    "task": "ACME-1",
    "budget_monthly_micros": "12345",
    "new_label": "Fresh",
    "first_name": "Ada",
    "replay_window_sec": "100",
    "old_password": PASSWORD,
    **dict.fromkeys(("new_password1", "new_password2"), f"{PASSWORD} too"),
}
WARNED = {"warned": ["no_assignee", "flat_priorities"], "anyway": "1"}
FILES = {"/import": ("a.json", b'{"files": {"COMPANY.md": "---\\nname: New\\n---\\n"}}')}


@dataclass
class Form:
    page: str
    address: str
    values: dict
    button: str = ""

    @property
    def name(self):
        match = resolve(self.address.partition("?")[0])
        do = self.values.get("do", "").partition(":")[0]
        return ("admin" if match.app_name else "pages", do) if do else (match.view_name, match.route, self.button)


class Page(HTMLParser):
    """Each button of each form that posts, with the form filled in as a person would."""

    def __init__(self, path, html, url):
        super().__init__()
        self.path, self.url, self.forms, self.by_id, self.open, self.field = path, url, [], {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if tag == "form" and has.get("method") == "post":
            self.open = self.by_id[has.get("id")] = Form(self.path, has.get("action") or self.path, {})
        form, name = self.by_id.get(has["form"]) if "form" in has else self.open, has.get("name")
        if form is None:
            return
        if (tag == "button" and has.get("type") != "button" and "hidden" not in has) or has.get("type") == "submit":
            self.forms.append((form, {name: has.get("value", "")} if name else {}))
        elif tag == "select":
            self.field = name
        elif tag == "option" and ("selected" in has or self.field not in form.values):
            form.values[self.field] = has["value"]
        elif tag == "option" and self.field == "do":
            form.values["do"] = has["value"]
        elif has.get("type") in ("checkbox", "radio"):
            is_needed = name in ("target", "_selected_action") or str(name).startswith("answer")
            if "checked" in has or (is_needed and name not in form.values):
                form.values.setdefault(name, []).append(has.get("value", "on"))
        elif tag in ("input", "textarea") and name:
            self.field = name if tag == "textarea" else None
            form.values[name] = self.typed(name, has)

    def typed(self, name, has):
        if has.get("type") == "hidden":
            return has.get("value", "")
        if has.get("type") == "file":
            return FILES.get(self.path, ("a.csv", b"Title\nImported\n"))
        if name == "url":
            return self.url(has.get("type")) if "required" in has else ""
        is_edited = ("required" in has and has.get("type") in (None, "text")) or name in ("comment", "cancel-comment")
        return TYPED.get(name, f"Typed-{name}" if is_edited or name in ("title", "label") else has.get("value", ""))

    def handle_data(self, data):
        if self.lasttag == "textarea" and self.field and data.strip():
            self.open.values[self.field], self.field = data.strip() + " More.", None

    def handle_endtag(self, tag):
        self.field = None if tag == "textarea" else self.field
        self.open = None if tag == "form" else self.open

    def buttons(self):
        for form, pressed in self.forms:
            button = next(iter(pressed.items()), ("", ""))
            yield replace(
                form,
                values=form.values | WARNED | pressed,
                button="=".join(button),
            )


def send(client, form):
    files = {name: SimpleUploadedFile(*value) for name, value in form.values.items() if isinstance(value, tuple)}
    return client.post(form.address, form.values | files)


def stored():
    """A hash of every table."""
    tables = [model._meta.db_table for model in apps.get_models(True) if not model._meta.proxy]
    hashes = [f"(SELECT sum(hashtext(t::text)) FROM {table} t)" for table in tables if table not in BOOKKEEPING]
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(hashes)}")
        return cursor.fetchone()


def succeeded(reply):
    return "form_done" in reply.cookies


@pytest.fixture
def site(world, repository):  # noqa: F811
    """The addresses of all pages, for a company in which every button applies to something."""
    with Endpoint() as endpoint:
        crowded, stuck, things = crowd(world), held(shop(world, repository)), things_of(world)
        Channel.objects.filter(events=[]).update(url=endpoint.url)
        Channel.objects.exclude(events=[]).update(url=endpoint.web_url)
        world.person("member", "colleague")
        world.user.set_password(PASSWORD)
        world.user.save()
        ok(world.board.post("{C}/secrets", name="Unused", value="a-long-enough-value"))
        ok(world.board.post("{C}/routines", title="Off", status="paused", assigneeAgentId=str(world.cmo.id)))
        world.hire("Remote", adapter_type="http", adapter_config={"url": f"http://{UNUSED_PORT}/"})
        limited = world.hire("Limited", adapter_type="claude_local", adapter_config={"command": "no-such-cli"})
        CoolDown.objects.create(account=account_of(limited), until=timezone.now() + timedelta(hours=1))
        put_document(world, {"id": things["issues"]}, "Second")
        paths = [f"/ACME/{address(str(pattern.pattern), things)}" for pattern in pages.company_pages]
        paths += [f"/{pattern.pattern}" for pattern in pages.urlpatterns if str(pattern.pattern).isalpha()]
        paths += [f"/ACME/issues/{things['issues']}/documents/plan?revision=1", crowded.get_absolute_url()]
        paths.append(url_of(world.blocked(world.designer)))
        paths += [changes_url(stuck), reverse("admin:tasks_task_change", args=[stuck["id"]])]
        for model in (Agent, Project, Routine, apps.get_model("approvals.Approval")):
            paths += [row.get_absolute_url() for row in model.objects.all()]
        reverse("admin:index")
        for model, one in admin.site._registry.items():
            if model is not User:
                rows = one.get_queryset(Member(world.user).get("/admin/").wsgi_request).order_by("pk")
                paths += [one.url("changelist"), one.url("add"), *(one.url("change", row.pk) for row in rows[:4])]
        yield [path for path in paths if path not in ("/login", "/logout")], endpoint


def forms_at(client, site):
    paths, endpoint = site

    def read(path, reply):
        return Page(path, reply.text, lambda kind: endpoint.web_url if kind == "url" else endpoint.url).buttons()

    for path in paths:
        reply = client.get(path)
        if reply.status_code != 200 or reply.streaming:
            continue
        for form in read(path, reply):
            if "logout" in form.address:
                continue
            assert "once" in form.values, form
            if form.address.startswith("/admin/") and ("action" in form.values or "do" in form.values):
                with undone():
                    asking = send(client, form)
                if asking.status_code == 200:
                    yield from (one for one in read(path, asking) if "logout" not in one.address)
                    continue
            yield form


def working_forms(client, site):
    """One form of each kind that does its work. Every kind must have one, or the tests would prove nothing."""
    working, found = {}, set()
    for form in forms_at(client, site):
        found.add(form.name)
        if form.name not in working:
            with undone():
                reply = send(Member(client.user), form)
            is_download, is_preview = reply.streaming, b'id="outcome"' in reply.getvalue()
            if succeeded(reply) or is_download or is_preview:
                working[form.name] = form
    assert found - working.keys() == set()
    return working.values()


def stale(form):
    """The form as it would be if it had been opened before everything changed."""
    values = dict(form.values)
    for name, value in values.items():
        if name.startswith("seen-"):
            values[name] = value.partition(".")[0] + ".00000000"
        elif name == "target":
            targets = [value] if isinstance(value, str) else value
            values[name] = [re.sub(r"\.\w+", ".00000000", target) for target in targets]
    return replace(form, values=values)


def test_every_form_acts_once_on_what_was_seen_and_only_for_its_role(world, site):
    board = Member(world.user)
    forms = list(working_forms(board, site))
    assert Action.by_name.keys() - {form.name[1] for form in forms} == set()
    people = {role: Member(world.person(role)) for role in MemberRole.values[:-1]}
    offered = {role: {form.name for form in forms_at(client, site)} for role, client in people.items()}
    stale_count = 0
    for form in forms:
        with undone():
            client, before = Member(world.user), stored()
            first, once = send(client, form), stored()
            second = send(client, form)
            first.getvalue(), second.getvalue()  # This closes a download.
            assert first.streaming or stored() == once, form.name  # The history records each download.
            assert (second.status_code, second.get("Location")) == (first.status_code, first.get("Location")), form.name
        kind, is_edit = Action.by_name.get(form.name[1]), any(name.startswith("seen-") for name in form.values)
        if kind.watched if kind else is_edit and once != before:
            with undone():
                client, before = Member(world.user), stored()
                assert "changed after you" in send(client, stale(form)).text, form.name
                assert stored() == before, form.name
                stale_count += 1
        for role, client in people.items():
            if form.name not in offered[role]:
                with undone():
                    before = stored()
                    send(client, form)
                    assert stored() == before, (role, form.name)
    assert stale_count > 30


@pytest.mark.parametrize("role", MemberRole.values[:-1])
def test_all_that_a_role_is_offered_works(world, site, role):
    user = world.person(role)
    user.set_password(PASSWORD)
    user.save()
    client = Member(user)
    assert working_forms(client, site)
    html = "".join(reply.text for reply in map(client.get, site[0]) if reply.status_code == 200 and not reply.streaming)
    links = {link.partition("?")[0] for link in re.findall(r'<a [^>]*href="(/[^"#]*)', html)}
    by_route = {resolve(link).route: link for link in links}
    replies = {link: client.get(link, follow=True) for link in by_route.values()}
    assert [link for link, reply in replies.items() if reply.getvalue() and reply.status_code == 403] == []
