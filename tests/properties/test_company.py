"""No task falls through: not during any random history, and not in what follows it."""

import logging
import sys

import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, note, settings
from hypothesis.stateful import run_state_machine_as_test

from agents.actor import Actor
from agents.models import Agent, Run
from agents.outcome import SHUTDOWN, SUCCESS
from paperclip.company.services.agents import resume_agent
from paperclip.heartbeats.admission import Admitted, admit
from paperclip.heartbeats.settling import settle
from tasks.models import Task
from tasks.queries.inbox import show_inbox
from tasks.services.checkout import checkout_task
from tasks.services.editing import update_task
from tasks.services.escalation import escalate_overdue
from tests.properties.machine import Company
from tests.properties.styles import UNHELPFUL, helps, open_links

# Each of five returns can take a run of the assignee and one of its manager, on top of the limit on runs.
MAX_RUNS_PER_TASK = 25
MAX_ROUNDS = 100


@pytest.fixture(autouse=True)
def no_swallowed_errors(db, caplog):
    """The sweeps log an exception and go on to the next row."""
    yield
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]


def explore(machine, examples, steps):
    options = settings(
        max_examples=examples,
        stateful_step_count=steps,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],  # the notes tell the story, and shrinking dice only tells another
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=options)


class Aftermath(Company):
    """After the random history, scripted agents carry on. Only their own wakes start them."""

    def teardown(self):
        try:
            if sys.exception() is None:  # a history that has already failed needs no aftermath
                for run in Run.objects.filter(status="running"):
                    settle(run, SHUTDOWN)
                self.carry_on()
        finally:
            super().teardown()

    def run_until(self, finished, style):
        most_runs, runs = MAX_RUNS_PER_TASK * len(self.state.tasks), 0
        for _ in range(MAX_ROUNDS):
            self.everything_holds()
            if finished():
                return
            self.before_round()
            started = sum(self.beat(agent, style) for agent in sorted(self.state.agents.values(), key=str))
            runs += started
            assert runs <= most_runs, self.describe()
            self.clock.advance(301 if started else 1801)
            escalate_overdue()
        pytest.fail(self.describe())

    def before_round(self):
        pass

    def beat(self, agent, style):
        admitted = admit(agent.id)
        if isinstance(admitted, Admitted):
            actor = Actor(agent=Agent.objects.get(id=agent.id), run=admitted.run)
            settle(admitted.run, style(actor, show_inbox(actor)) or SUCCESS)
        return isinstance(admitted, Admitted)

    def describe(self):
        return "\n".join(
            f"{task} ({task.status}, {task.assignee_agent}): {task.waiting_reason}, on {task.waiting_agent}"
            for task in self.state.open
        )


class NeverHelping(Aftermath):
    def carry_on(self):
        for name, style in UNHELPFUL.items():
            note(f"  Now every agent {name}")
            with transaction.atomic():
                self.run_until(lambda: all(map(self.is_with_people, self.state.open)), style)
                transaction.set_rollback(True)

    def is_with_people(self, task):
        if task.waiting_on == "tasks":
            return any(map(self.is_with_people, self.state.awaited(task)))
        return task.waiting_on in ("board", "user")


class Helping(Aftermath):
    def carry_on(self):
        for agent in self.state.agents.values():
            if agent.status != "terminated":
                resume_agent(actor=self.board, agent_id=agent.id)
        self.run_until(lambda: not self.state.open, helps)
        assert not Agent.objects.filter(status="error"), "a helpful agent was stopped"

    def before_round(self):
        """The Board assigns, answers and reviews what waits on it. It does only its own tasks."""
        for number in sorted(task.number for task in self.state.open):
            task = Task.objects.get(number=number)
            if task.waiting_on in ("board", "user"):
                self.attend_to(task)

    def attend_to(self, task):
        request = {}
        if not task.is_assigned_or_offered:
            request = {"assignee_agent_id": Agent.objects.exclude(status="terminated").earliest("name").id}
        if task.status == "in_review" and not open_links(task.id):
            request = {"status": "done"}
        elif task.status in ("in_review", "backlog"):
            request["status"] = "todo"
        elif task.waiting_on == "user":
            if open_links(task.id):
                return
            checkout_task(actor=self.board, task_id=task.id)
            request = {"status": "done"}
        update_task(actor=self.board, task_id=task.id, comment="Go ahead.", **request)


def sizes(quick, long):
    return pytest.mark.parametrize(("examples", "steps"), [quick, pytest.param(*long, marks=pytest.mark.slow)])


@sizes(quick=(10, 35), long=(60, 80))
def test_invariants_hold_after_every_step(examples, steps):
    Company.outcomes.clear()
    explore(Company, examples, steps)
    succeeded = sum(count for (_, carried_out), count in Company.outcomes.items() if carried_out)
    assert succeeded > 0.6 * Company.outcomes.total(), Company.outcomes
    never_done = [
        name for (name, _), count in Company.outcomes.items() if count > 20 and not Company.outcomes[name, True]
    ]
    assert never_done == []


@sizes(quick=(1, 8), long=(6, 30))
def test_with_agents_that_never_help_every_task_reaches_the_board(examples, steps):
    explore(NeverHelping, examples, steps)


@sizes(quick=(4, 30), long=(30, 50))
def test_with_agents_that_help_every_task_closes(examples, steps):
    explore(Helping, examples, steps)
