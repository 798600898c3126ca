"""A company in which anything may happen, in any order.

Each rule draws plain numbers and reads them against the current rows, so that most operations are ones
that their actor may make. One in eight goes to an arbitrary actor.
"""

from collections import Counter
from contextlib import ExitStack, suppress

from django.db import connection, transaction
from hypothesis import note
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from agents.actor import Actor
from agents.models import Agent, Run, Wake
from agents.outcome import SHUTDOWN, SUCCESS
from goals.services import create_goal
from paperclip.company.services import agents as staffing
from paperclip.heartbeats import scheduler
from paperclip.heartbeats.admission import Admitted, admit
from paperclip.heartbeats.services import cancel_run
from paperclip.heartbeats.settling import settle
from paperclip.lib.errors import Refusal
from tasks.queries.inbox import show_inbox
from tasks.services.checkout import checkout_task
from tasks.services.creation import create_task
from tasks.services.editing import update_task
from tasks.services.escalation import escalate_overdue, escalate_task
from tasks.services.goal_moves import update_and_move_goal
from tasks.services.handover import release_task, take_over_and_finish
from tests.properties.invariants import check_invariants
from tests.properties.styles import CRASH
from tests.tasks.test_lifecycle import TABLE
from tests.world import Clock, World

STOPPABLE = ("todo", "in_progress", "blocked")
dice = st.randoms(use_true_random=True)  # seeded by Hypothesis; uniform, where its own draws favour the first choice


def given_a_task(fits=lambda task: True):
    return precondition(lambda machine: any(map(fits, machine.state.open)))


def is_releasable(task):
    return task.is_assigned and task.status in STOPPABLE


def is_with_a_manager(task):
    return task.is_escalated and task.waiting_agent_id


class Company(RuleBasedStateMachine):
    outcomes = Counter()  # (operation, whether it was carried out)

    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.cleanup.enter_context(transaction.atomic())
        self.cleanup.callback(transaction.set_rollback, True)
        self.clock = self.cleanup.enter_context(Clock())
        self.world = World()
        self.board, self.company = self.world.actor, self.world.company

    def teardown(self):
        with self.cleanup:
            if not connection.needs_rollback:
                connection.check_constraints()

    @initialize(dice=dice, require_review=st.booleans())
    def open_for_business(self, dice, require_review):
        self.world.configure(requireReview=require_review, maxTaskRuns=6, maxAgentWakes=4)
        goals = [None]
        for title in ("Launch", "Sign-in", "Billing", "Hiring"):
            goals.append(
                create_goal(actor=self.board, company_id=self.company.id, title=title, parent_id=dice.choice(goals)).id
            )
        self.everything_holds()
        for _ in range(5):
            self.create(dice)
            self.everything_holds()
        for status in ("in_review", "blocked"):
            self.work(dice, status)
            self.everything_holds()

    @invariant()
    def everything_holds(self):
        self.state = check_invariants(self.company)

    # Choosing

    def attempt(self, service, actor, label="", **request):
        """Any exception but a refusal fails the test."""
        try:
            service(actor=actor, **request)
            result = "ok"
        except Refusal as refusal:
            result = refusal.code
        self.outcomes[label or service.__name__, result == "ok"] += 1
        rows = self.state.tasks | self.state.agents | self.state.goals
        told = str({name: value for name, value in request.items() if name not in ("company_id", "title")})
        for row_id, row in rows.items():
            told = told.replace(repr(row_id), getattr(row, "identifier", str(row)))
        note(f"  {actor.name}: {service.__name__} {told} -> {result}")
        return result == "ok"

    def on_task(self, service, actor, task, label="", **request):
        return self.attempt(service, actor, label, task_id=task.id, **request)

    def some_agent(self, dice, among=None):
        employed = [agent for agent in self.state.agents.values() if agent.status != "terminated"]
        return dice.choice(sorted(filter(among, employed), key=str) or sorted(employed, key=str))

    def some_task(self, dice, among=None):
        tasks = sorted(self.state.tasks.values(), key=lambda task: task.number)
        return dice.choice([task for task in tasks if task in self.state.open and (not among or among(task))] or tasks)

    def some_goal_id(self, dice):
        return dice.choice([None, *(goal.id for goal in sorted(self.state.goals.values(), key=str))])

    def actor(self, dice, *likely_ids):
        """One of these agents in a live run, started if need be. None, or one that cannot run, is the Board."""
        agent_id = self.some_agent(dice).id if dice.random() < 1 / 8 else dice.choice(likely_ids)
        if agent_id is None or not self.state.agents[agent_id].can_run:
            return self.board
        run = Run.objects.filter(agent_id=agent_id, status="running").first()
        if run is None:
            Wake.objects.create(agent_id=agent_id, source="on_demand", reason="manual", is_manual=True)
            run = admit(agent_id).run
        return Actor(agent=Agent.objects.get(id=agent_id), run=run)

    def can_be_taken(self, task):
        return task.ready and all(self.state.agents[taker].can_run for taker in self.state.takers(task))

    def worker_id(self, dice, task):
        return dice.choice(sorted(self.state.takers(task), key=lambda pk: str(self.state.agents[pk])) or [None])

    def manager_id(self, dice, task):
        worker_id = self.worker_id(dice, task)
        return worker_id and self.state.agents[worker_id].reports_to_id

    def director(self, dice, task):
        return self.actor(dice, None, self.manager_id(dice, task), task.created_by_agent_id)

    def assignment(self, dice, actor, *, to_anyone=False):
        def within_reach(agent):
            return to_anyone or actor.agent is None or actor.agent.includes(agent)

        first, second = (self.some_agent(dice, within_reach).id for _ in range(2))
        rarer = [{"offered_to_ids": [first, second]}] * 2 + [{"assignee_agent_id": None, "assignee_user_id": None}]
        person = [{"assignee_user_id": self.board.user_id}] if actor.user else []
        return dice.choice([{"assignee_agent_id": first}] * 6 + rarer + person)

    def policy(self, dice):
        reviewers = [{"type": "agent", "agentId": str(self.some_agent(dice).id)} for _ in range(dice.randint(1, 2))]
        return {"stages": [{"participants": [reviewer]} for reviewer in reviewers]}

    # Work

    @rule(dice=dice)
    def create(self, dice):
        actor = self.actor(dice, None, self.some_agent(dice).id) if self.state.tasks else self.board
        fields = self.assignment(dice, actor) | {"goal_id": self.some_goal_id(dice)}
        if actor.user and self.state.tasks and dice.random() < 0.3:
            fields["blocker_ids"] = [self.some_task(dice).id]
        self.attempt(create_task, actor, company_id=self.company.id, title="Fix it", **fields)

    @given_a_task()
    @rule(dice=dice)
    def delegate(self, dice):
        parent = self.some_task(dice)
        actor = self.actor(dice, parent.assignee_agent_id)
        fields = self.assignment(dice, actor, to_anyone=True) | {"blocks_parent": dice.random() < 0.3}
        self.attempt(
            create_task, actor, "delegate", company_id=self.company.id, title="Part", parent_id=parent.id, **fields
        )

    @precondition(lambda self: any(map(self.can_be_taken, self.state.open)))
    @rule(dice=dice)
    def check_out(self, dice):
        task = self.some_task(dice, self.can_be_taken)
        self.on_task(checkout_task, self.actor(dice, self.worker_id(dice, task)), task)

    @precondition(lambda self: any(map(self.can_be_taken, self.state.open)))
    @rule(dice=dice, status=st.sampled_from(["done", "blocked", "in_review", "todo"]))
    def work(self, dice, status):
        task = self.some_task(dice, self.can_be_taken)
        actor = self.actor(dice, self.worker_id(dice, task))
        if self.on_task(checkout_task, actor, task):
            self.everything_holds()
            owner = dice.choice(
                [None] * 4 + [{"owner": "board"}, {"owner": {"agentId": str(self.some_agent(dice).id)}}]
            )
            self.on_task(update_task, actor, task, "work", status=status, comment="So.", unblock_descriptor=owner)

    @rule(dice=dice)
    def cut_a_corner(self, dice):
        """Assignees call done whatever is in review or still waits on other tasks."""
        for task in sorted(self.state.open, key=lambda task: task.number):
            if task.assignee_agent_id and (task.status == "in_review" or self.state.awaited(task)):
                actor = self.actor(dice, task.assignee_agent_id)
                with suppress(Refusal):
                    if task.status != "in_review":
                        checkout_task(actor=actor, task_id=task.id)
                    update_task(actor=actor, task_id=task.id, status="done", comment="Good enough.")
                    note(f"  {actor.name} calls {task.identifier} done")

    @given_a_task(lambda task: task.is_escalated)
    @rule(dice=dice)
    def decide(self, dice):
        task = self.some_task(dice, lambda task: task.is_escalated)
        actor = self.actor(dice, *[task.waiting_agent_id] * 4, task.assignee_agent_id)
        status = dice.choice(["done", "todo"] if task.status == "in_review" else [None, None, "todo"])
        self.on_task(update_task, actor, task, "decide", status=status, comment="Decided.")

    @rule(dice=dice)
    def steer(self, dice):
        task = self.some_task(dice) if dice.random() < 0.7 else self.some_task(dice, lambda task: False)
        actor = self.board if task.is_closed else self.director(dice, task)
        status = dice.choice(sorted(TABLE[task.status] - {"in_progress", "in_review", "done"}))
        also = self.assignment(dice, actor) if dice.random() < 0.2 else {}
        self.on_task(update_task, actor, task, "steer", status=status, comment="Change of plan.", **also)

    @given_a_task()
    @rule(dice=dice)
    def reassign(self, dice):
        task = self.some_task(dice)
        if dice.random() < 0.3 and (manager_id := self.manager_id(dice, task)):
            actor, fields = self.actor(dice, task.assignee_agent_id), {"assignee_agent_id": manager_id}
        else:
            fields = self.assignment(dice, actor := self.director(dice, task))
        self.on_task(update_task, actor, task, "reassign", comment="Over to you.", **fields)

    @rule(dice=dice)
    def comment(self, dice):
        task = self.some_task(dice)
        actor = self.actor(dice, None, self.worker_id(dice, task), self.manager_id(dice, task), *task.participant_ids)
        body = dice.choice(["Any news?", f"@{self.some_agent(dice).url_key} what do you think?"])
        self.on_task(update_task, actor, task, "comment", comment=body)

    @given_a_task(is_releasable)
    @rule(dice=dice)
    def release(self, dice):
        task = self.some_task(dice, is_releasable)
        self.on_task(release_task, self.actor(dice, task.assignee_agent_id), task, comment="Not for me.")

    @given_a_task(is_with_a_manager)
    @rule(dice=dice)
    def escalate(self, dice):
        task = self.some_task(dice, is_with_a_manager)
        self.on_task(escalate_task, self.actor(dice, task.waiting_agent_id), task, comment="Above me.")

    @given_a_task()
    @rule(dice=dice, field=st.sampled_from(["blocker_ids", "parent_id", "goal_id", "execution_policy"]))
    def relink(self, dice, field):
        task = self.some_task(dice)
        other = self.some_task(dice, lambda other: other != task)
        value = {
            "blocker_ids": dice.choice([[], [other.id], [other.id]]),
            "parent_id": dice.choice([None, other.id, other.id]),
            "goal_id": self.some_goal_id(dice),
            "execution_policy": dice.choice([None, self.policy(dice)]),
        }[field]
        actor = self.actor(dice, None, None, self.manager_id(dice, task), self.worker_id(dice, task))
        self.on_task(update_task, actor, task, "relink", **{field: value})

    # Runs and time

    @rule(dice=dice, outcome=st.sampled_from([SUCCESS, CRASH, SHUTDOWN, "cancel"]))
    def end_run(self, dice, outcome):
        agent = self.some_agent(dice, lambda agent: agent.status == "running")
        for run in Run.objects.filter(agent=agent, status="running"):
            note(f"  {agent}'s run ends: {outcome}")
            if outcome == "cancel":
                cancel_run(actor=self.board, run_id=run.id)
            settle(run, SUCCESS if outcome == "cancel" else outcome)

    @rule(dice=dice)
    def heartbeat(self, dice):
        admitted = admit(self.some_agent(dice).id)
        if isinstance(admitted, Admitted):
            note(f"  {admitted.run.agent} wakes")
            show_inbox(Actor(agent=admitted.run.agent, run=admitted.run))

    @rule(seconds=st.sampled_from([1801, 25, 901, 86_401]))
    def pass_time(self, seconds):
        """Every live run loses its lease."""
        self.clock.advance(seconds)
        scheduler.recover_runs()
        escalate_overdue()

    # The Board

    @rule(dice=dice)
    def govern(self, dice):
        agent = self.some_agent(dice)
        stopped = self.some_agent(dice, lambda agent: not agent.can_run)
        manager = self.some_agent(dice, lambda other: not agent.includes(other))
        can_spare_one = sum(agent.status != "terminated" for agent in self.state.agents.values()) > 3
        service, request = dice.choice(
            [
                (staffing.pause_agent, {"agent_id": agent.id}),
                *[(staffing.resume_agent, {"agent_id": stopped.id})] * 2,
                *[(staffing.terminate_agent, {"agent_id": agent.id})] * can_spare_one,
                (
                    staffing.update_agent,
                    {"agent_id": agent.id, "reports_to_id": dice.choice([None, manager.id, manager.id])},
                ),
                (update_and_move_goal, {"goal_id": self.some_goal_id(dice), "parent_id": self.some_goal_id(dice)}),
                (take_over_and_finish, {"task_id": self.some_task(dice).id}),
            ]
        )
        self.attempt(service, self.board, **request)
        self.let_processes_exit()

    def let_processes_exit(self):
        """A cancelled run keeps its lease until its worker reports that the process is gone."""
        for run in Run.objects.filter(status="cancelled", lease_expires_at__isnull=False):
            settle(run, SHUTDOWN)
