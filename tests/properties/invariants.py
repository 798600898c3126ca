"""What must hold between any two operations. Worked out from the rows, without the code under test."""

from collections import defaultdict
from graphlib import TopologicalSorter

from agents.models import Activity, Agent, Run, Wake
from goals.models import Goal
from tasks.models import Dependency, Task
from tasks.queries.inbox import action_of, inbox_of
from tests.tasks.test_lifecycle import TABLE

CLOSED = ("done", "cancelled")


def by_id(rows):
    return {row.id: row for row in rows}


class Snapshot:
    def __init__(self, company):
        self.company = company
        self.tasks = by_id(Task.objects.filter(company=company))
        self.agents = by_id(Agent.objects.filter(company=company))
        self.goals = by_id(Goal.objects.filter(company=company))
        self.live_runs = by_id(Run.objects.filter(company=company, status__in=["queued", "running"]))
        self.open = [task for task in self.tasks.values() if task.status not in CLOSED]
        self.inboxes = {agent.id: inbox_of(agent) for agent in self.agents.values()}
        self.blockers, self.subtasks, self.history = defaultdict(list), defaultdict(list), defaultdict(list)
        for task_id, blocker_id in Dependency.objects.filter(task__company=company).values_list("task", "blocker"):
            self.blockers[task_id].append(self.tasks[blocker_id])
        for task in self.tasks.values():
            self.subtasks[task.parent_id].append(task)
        entries = Activity.objects.filter(company=company, entity_type="issue").exclude(action="issue.comment_added")
        for entry in entries.defer("details").order_by("id"):
            self.history[entry.entity_id].append(entry)

    def awaited(self, task):
        return [other for other in self.blockers[task.id] + self.subtasks[task.id] if other.status not in CLOSED]

    def takers(self, task):
        if task.assignee_agent_id or task.assignee_user_id:
            return {task.assignee_agent_id} - {None}
        return set(task.offered_to_ids)


def a_task_has_at_most_one_holder(state):
    for task in state.tasks.values():
        if task.checkout_run_id:
            assert task.checkout_run_id in state.live_runs, f"{task} is locked to a run that has ended"
            assert state.live_runs[task.checkout_run_id].agent_id == task.assignee_agent_id, task
        holder = None
        for entry in state.history[task.id]:
            if entry.action == "issue.checked_out":
                assert holder not in state.live_runs, f"{task} was checked out while it was held"
                holder = entry.run_id
            elif entry.from_status:
                holder = None
        assert task.checkout_run_id == (holder if holder in state.live_runs else None), task


def history_is_a_legal_path(state):
    for task in state.tasks.values():
        created, *moves = [entry for entry in state.history[task.id] if entry.to_status]
        status = created.to_status
        assert status in ("backlog", "todo", "blocked"), task
        for move in moves:
            assert (move.from_status, move.to_status in TABLE[status]) == (status, True), (task, move.to_status)
            assert (move.to_status == "in_progress") == (move.action == "issue.checked_out"), task
            assert move.note, task
            if move.agent_id:
                assert move.run_id, task
                cancelled_with_ancestor = move.to_status == "cancelled" and " was cancelled: " in move.note
                assert move.comment_id or move.to_status == "in_progress" or cancelled_with_ancestor, (
                    f"an agent moved {task} without a word"
                )
            status = move.to_status
        assert status == task.status, task


def nobody_approves_their_own_work(state):
    for task in state.tasks.values():
        workers = set()
        for entry in state.history[task.id]:
            if entry.action == "issue.checked_out" and entry.agent_id:
                workers.add(entry.agent_id)
            if entry.action == "issue.stage_approved" or (entry.from_status, entry.to_status) == ("in_review", "done"):
                assert entry.agent_id not in workers, task


def every_open_task_waits_on_someone(state):
    """On a party that can act, or with a deadline."""
    for task in state.open:
        assert all(state.agents[taker].status != "terminated" for taker in state.takers(task)), task
        if task.waiting_on == "tasks":
            assert state.awaited(task), f"{task} waits on tasks that are all closed"
            assert task.check_at or all(other.status != "backlog" for other in state.awaited(task)), task
        elif task.waiting_on == "agent":
            assert task.check_at or task.checkout_run_id in state.live_runs, task
            assert task.ready or task.is_escalated, f"{task} is in nobody's inbox"
        elif task.waiting_on == "user":
            assert task.assignee_user_id, task
        else:
            assert task.waiting_on == "board", task
        if task.is_escalated and task.waiting_agent_id:
            assert state.agents[task.waiting_agent_id].status != "terminated", task
            assert task.waiting_agent_id not in state.takers(task), f"{task} is escalated to its own assignee"
        assert (task.status == "in_review") == (task.waiting_reason == "review"), task
        assert (task.status == "backlog") == (task.waiting_reason == "backlog"), task


def a_subtask_serves_its_parents_goal(state):
    for task in state.tasks.values():
        if task.parent_id and (goal_id := state.tasks[task.parent_id].goal_id):
            assert task.goal_id, task
            assert goal_id in state.goals[task.goal_id].path, task


def finished_work_has_no_open_subtask(state):
    for task in state.open:
        assert not task.parent_id or state.tasks[task.parent_id].status != "done", task


def nothing_forms_a_cycle(state):
    for rows, link in ((state.tasks, "parent_id"), (state.goals, "parent_id"), (state.agents, "reports_to_id")):
        for row in rows.values():
            above = rows.get(getattr(row, link))
            assert row.ancestor_ids == (above.path if above else []), row  # which no cycle can satisfy
    waits = {task_id: state.blockers[task_id] + state.subtasks[task_id] for task_id in state.tasks}
    TopologicalSorter({task_id: [other.id for other in others] for task_id, others in waits.items()}).prepare()


def work_is_in_exactly_the_right_inboxes(state):
    expected = defaultdict(set)
    for task in state.open:
        blocked_by_tasks = any(blocker.status not in CLOSED for blocker in state.blockers[task.id])
        if task.status in ("todo", "in_progress") and state.takers(task):
            assert task.ready == (bool(task.checkout_run_id) or not blocked_by_tasks), task
        if task.ready:
            assert task.status in ("todo", "in_progress", "blocked"), task
            assert task.status != "blocked" or not blocked_by_tasks, task
            for taker in state.takers(task):
                expected[taker].add(task.id)
        if task.is_escalated:
            expected[task.waiting_agent_id].add(task.id)
    for agent_id, inbox in state.inboxes.items():
        assert {item.id for item in inbox if action_of(item) != "reply"} == expected[agent_id], state.agents[agent_id]


def an_agent_with_work_is_awake_or_about_to_be(state):
    running = {run.agent_id for run in state.live_runs.values()}
    woken = set(Wake.objects.values_list("agent_id", flat=True))
    for agent in state.agents.values():
        assert (agent.status == "running") == (agent.id in running), agent
        if agent.can_run and state.inboxes[agent.id]:
            assert agent.id in running | woken, f"{agent} has work, and nothing will wake it"


INVARIANTS = [
    a_task_has_at_most_one_holder,
    history_is_a_legal_path,
    nobody_approves_their_own_work,
    every_open_task_waits_on_someone,
    a_subtask_serves_its_parents_goal,
    finished_work_has_no_open_subtask,
    nothing_forms_a_cycle,
    work_is_in_exactly_the_right_inboxes,
    an_agent_with_work_is_awake_or_about_to_be,
]


def check_invariants(company):
    state = Snapshot(company)
    for invariant in INVARIANTS:
        invariant(state)
    return state
