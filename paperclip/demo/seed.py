"""The sample company, made from story.toml through the same services as any other."""

import os
import uuid
from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents.actor import Actor
from agents.models import Agent, AgentStatus, Company
from agents.services.credentials import ensure_owner
from goals.models import GoalLevel, GoalStatus
from goals.services import create_goal
from paperclip.company.services.agents import hire_agent, update_agent
from paperclip.company.services.companies import create_company
from paperclip.demo import story
from paperclip.demo.story import STORY
from paperclip.lib.db.locking import advisory_lock, in_transaction
from paperclip.lib.rest.serializers import parse
from paperclip.stack.errors import StackError
from paperclip.stack.processes import python_module
from tasks.serializers.bodies import Policy
from tasks.services.creation import create_task

COMMAND, *ARGUMENTS = python_module(story.__name__)
INTERVAL_SEC = 30
# This is long enough for the server to start and the user to sign in.
FIRST_HEARTBEAT_AFTER = timedelta(seconds=12)
TOP_SPEED = 1000

Ids = dict[str, uuid.UUID]


@in_transaction
def seed_demo() -> Company:
    """Make the company if it is not there, and point its agents at this installation."""
    speed, board = demo_speed(), Actor(user=ensure_owner())
    advisory_lock("demo")
    company = Company.objects.filter(task_prefix=STORY["company"]["task_prefix"]).first()
    company = company or create_demo_company(board, FIRST_HEARTBEAT_AFTER / speed)
    # The command is set on every start, since the virtualenv may have moved. An agent that was given another program is
    # left alone.
    for agent in company.agents.filter(adapter_config__args=ARGUMENTS).exclude(status=AgentStatus.TERMINATED):
        environment = agent.adapter_config.get("env", {}) | {"DEMO_SPEED": str(speed)}
        update_agent(actor=board, agent_id=agent.id, adapter_config={"command": COMMAND, "env": environment})
    return company


def demo_speed() -> int:
    text = os.environ.get("PAPERCLIP_DEMO_SPEED") or "1"
    if not text.isdecimal() or not 1 <= int(text) <= TOP_SPEED:
        raise StackError(f"PAPERCLIP_DEMO_SPEED must be a whole number from 1 to {TOP_SPEED}, not {text!r}.")
    return int(text)


def create_demo_company(board: Actor, starts_in: timedelta) -> Company:
    company = create_company(actor=board, **STORY["company"])
    staff = hire_agents(board, company)
    create_tasks(board, company, staff, create_goals(board, company, staff))
    # Waking was off while the tasks were assigned, so that all five agents start on the same tick of beat.
    for agent_id in staff.values():
        update_agent(actor=board, agent_id=agent_id, wake_on_demand=True)
    Agent.objects.filter(company=company).update(next_timer_at=timezone.now() + starts_in)
    return company


def hire_agents(board: Actor, company: Company) -> Ids:
    staff: Ids = {}
    for key, agent in STORY["agents"].items():
        staff[key] = hire_agent(
            actor=board,
            company_id=company.id,
            name=agent["name"],
            role=agent["role"],
            title="Scripted agent",
            capabilities=f"{agent['duty']} It is a script: it calls no model, and the work it reports is made up.",
            reports_to_id=staff.get(agent.get("manager")),
            adapter_config={"command": COMMAND, "args": ARGUMENTS},
            interval_sec=INTERVAL_SEC,
            wake_on_demand=False,
        ).id
    return staff


def create_goals(board: Actor, company: Company, staff: Ids) -> Ids:
    shared = {"owner_agent_id": staff["ceo"], "level": GoalLevel.COMPANY, "status": GoalStatus.ACTIVE}
    return {
        key: create_goal(actor=board, company_id=company.id, **shared, **goal).id
        for key, goal in STORY["goals"].items()
    }


def create_tasks(board: Actor, company: Company, staff: Ids, goals: Ids) -> None:
    made: Ids = {}
    for task in STORY["tasks"]:
        made[task["title"]] = create_task(
            actor=board,
            company_id=company.id,
            title=task["title"],
            description=task["brief"].strip(),
            priority=task["priority"],
            goal_id=goals[task["goal"]],
            assignee_agent_id=staff.get(task.get("assignee")),
            offered_to_ids=[staff[key] for key in task.get("offered_to", [])],
            blocker_ids=[made[title] for title in task.get("after", [])],
            execution_policy=review_by_manager() if "approval" in task else None,
        ).id


def review_by_manager() -> dict[str, Any]:
    return parse(Policy, {"stages": [{"type": "review"}]})
