"""A small company, driven through the API as its Board and agents would.

CEO ─┬─ CTO ─┬─ Backend
     │       └─ Frontend
     └─ CMO ─── Designer
"""

from datetime import timedelta

import time_machine
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from agents.actor import SYSTEM, Actor
from agents.models import Agent, Notice, Run, Wake, WakeSource
from agents.outcome import SUCCESS
from agents.services.credentials import create_board_token
from paperclip.company.services.agents import hire_agent
from paperclip.company.services.companies import create_company
from paperclip.heartbeats.admission import Admitted, admit
from paperclip.heartbeats.settling import settle
from tasks.models import Task
from tasks.queries.inbox import action_of, inbox_of
from tasks.services.escalation import escalate_overdue

BRIEF = "Customers cannot sign in after the last release. Fix it, and show a passing sign-in test."


def ok(reply, status=None):
    assert reply.status_code == status if status else reply.status_code < 300, reply.content
    return reply.json()


def refused(reply):
    """The status and code of an error."""
    return reply.status_code, reply.json().get("code")


def id_of(row):
    return row["id"] if isinstance(row, dict) else str(getattr(row, "id", row))


class Api:
    """One caller. Its methods return the response."""

    def __init__(self, token, company=None, run=None, **headers):
        self.company, self.run, self.token = company, run, token
        self.client = Client(headers={"Authorization": f"Bearer {token}", **headers})

    def call(self, method, path, body=None, **headers):
        path = "/api" + path.replace("{C}", f"/companies/{self.company.id}" if self.company else "{C}")
        if method == "get":
            return self.client.get(path, headers=headers)
        return getattr(self.client, method)(path, body or {}, content_type="application/json", headers=headers)

    def get(self, path):
        return self.call("get", path)

    def post(self, path, **body):
        return self.call("post", path, body)

    def patch(self, path, **body):
        return self.call("patch", path, body)

    def delete(self, path):
        return self.call("delete", path)

    def create(self, to=None, title="Fix the sign-in page", **body):
        assignee = {"assigneeAgentId": id_of(to)} if to else {}
        return self.post("{C}/issues", **{"title": title, "description": BRIEF, **assignee, **body})

    def delegate(self, parent, to=None, **body):
        return self.create(to, parentId=id_of(parent), **body)

    def read(self, task):
        return self.get(f"/issues/{id_of(task)}")

    def edit(self, task, **body):
        return self.patch(f"/issues/{id_of(task)}", **body)

    def move(self, task, status, comment="Because.", **body):
        return self.edit(task, status=status, comment=comment, **body)

    def assign(self, task, to, comment="Yours now.", **body):
        return self.edit(task, assigneeAgentId=id_of(to), comment=comment, **body)

    def say(self, task, text):
        return self.post(f"/issues/{id_of(task)}/comments", body=text)

    def checkout(self, task, **body):
        return self.post(f"/issues/{id_of(task)}/checkout", **body)

    def release(self, task, comment="I cannot do this."):
        return self.post(f"/issues/{id_of(task)}/release", comment=comment)

    def escalate(self, task, comment="This is above me."):
        return self.post(f"/issues/{id_of(task)}/escalate", comment=comment)

    def inbox(self):
        return [(item["id"], item["action"]) for item in ok(self.get("/agents/me/inbox-lite"))]

    def end(self, outcome=SUCCESS):
        return settle(self.run, outcome)

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        if error_type is None:
            self.end()


class World:
    def __init__(self, name="Acme", prefix="ACME"):
        self.user = User.objects.create_user(f"{prefix.lower()}-board")
        self.company = create_company(actor=SYSTEM, name=name, task_prefix=prefix)
        self.company.members.create(user=self.user, role="admin")
        self.actor = Actor(user=self.user)
        self.board = Api(create_board_token(self.user)[1], self.company)
        self.ceo = self.hire("CEO", role="ceo")
        self.cto, self.cmo = self.hire("CTO", self.ceo, role="cto"), self.hire("CMO", self.ceo, role="cmo")
        self.backend, self.frontend = self.hire("Backend", self.cto), self.hire("Frontend", self.cto)
        self.designer = self.hire("Designer", self.cmo)

    def hire(self, name, manager=None, **fields):
        manager_id = manager.id if manager else None
        return hire_agent(actor=self.actor, company_id=self.company.id, name=name, reports_to_id=manager_id, **fields)

    def person(self, role, name=None):
        """Another Board member."""
        user = User.objects.create_user(name or role)
        self.company.members.create(user=user, role=role)
        return user

    def configure(self, **body):
        return ok(self.board.patch("{C}", **body))

    def goal(self, title="Launch", **body):
        return ok(self.board.post("{C}/goals", title=title, **body))

    def task(self, to=None, **body):
        return ok(self.board.create(to, **body), 201)

    def run(self, agent):
        """A live run, as after the Board's manual wake. As a context manager it ends with success."""
        Wake.objects.create(agent=agent, source=WakeSource.ON_DEMAND, reason="manual", is_manual=True)
        run = self.heartbeat(agent)
        assert run, admit(agent.id)
        return run

    def heartbeat(self, agent):
        """The run that the agent's pending wakes start, if they start one."""
        admitted = admit(agent.id)
        return Api(admitted.token, self.company, admitted.run) if isinstance(admitted, Admitted) else None

    def blocked(self, agent, reason="I need the staging password.", **body):
        task = self.task(agent)
        with self.run(agent) as run:
            ok(run.checkout(task))
            return ok(run.move(task, "blocked", reason, **body))

    def finish(self, agent, task, status="done"):
        with self.run(agent) as run:
            ok(run.checkout(task))
            return ok(run.move(task, status, "Finished and checked."))

    def read(self, task):
        return ok(self.board.read(task))

    def status(self, task):
        return Task.objects.get(id=id_of(task)).status

    def waits_on(self, task):
        """The agent that it waits on, or the kind of party."""
        row = Task.objects.get(id=id_of(task))
        return row.waiting_agent or row.waiting_on

    def inbox(self, agent):
        """Without using up mentions."""
        return [(str(item.id), action_of(item)) for item in inbox_of(agent)]

    def wakes(self, agent):
        return list(Wake.objects.filter(agent=agent).order_by("id").values_list("reason", flat=True))

    def forget_wakes(self):
        Wake.objects.all().delete()

    def notices(self):
        return list(Notice.objects.filter(company=self.company).order_by("id").values_list("kind", flat=True))

    def comments(self, task):
        return ok(self.board.get(f"/issues/{id_of(task)}/comments?order=asc"))

    def moves(self, task):
        history = ok(self.board.get(f"/issues/{id_of(task)}/activity"))
        return [entry for entry in reversed(history) if entry["fromStatus"]]

    def fresh(self, row):
        assert isinstance(row, Agent | Run)
        return type(row).objects.get(id=row.id)


class Clock:
    """Time that runs as usual, and jumps when told to."""

    def __enter__(self):
        self.travel = time_machine.travel(timezone.now(), tick=True)
        self.coordinates = self.travel.start()
        return self

    def __exit__(self, *_):
        self.travel.stop()

    def now(self):
        return timezone.now()

    def advance(self, seconds):
        self.coordinates.shift(timedelta(seconds=seconds))

    def pass_deadline(self, seconds=1801):
        self.advance(seconds)
        escalate_overdue()
