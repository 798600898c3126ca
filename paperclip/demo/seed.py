"""The sample company, made from story.toml and code.toml through the same services as any other."""

import os
import shlex
import uuid
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from agents.actor import Actor
from agents.models import Agent, AgentStatus, Company
from agents.services.credentials import ensure_owner
from goals.models import GoalLevel, GoalStatus, Land, ProjectStatus
from goals.services import create_goal
from paperclip.company.services.agents import hire_agent, update_agent
from paperclip.company.services.companies import create_company
from paperclip.company.services.projects import create_project, update_project
from paperclip.demo import story
from paperclip.demo.agent import Json
from paperclip.demo.repository import BRANCH, ensure_repository, missing_for_code
from paperclip.demo.story import CODE, STORY
from paperclip.lib.db.locking import advisory_lock, in_transaction
from paperclip.lib.rest.serializers import parse
from paperclip.stack.errors import StackError
from paperclip.stack.processes import python_module
from tasks.serializers.bodies import Policy
from tasks.services.creation import create_task

COMMAND, *ARGUMENTS = python_module(story.__name__)
CHECK_ARGUMENTS = " -m unittest"
# It names Paperclip's own Python, because the machine may have no other.
CHECK_COMMAND = shlex.quote(COMMAND) + CHECK_ARGUMENTS
HONESTY = "It is a script, and calls no model. Its code is written in advance, and its other work is made up."
INTERVAL_SEC = 30
# This is long enough for the server to start and the user to sign in.
FIRST_HEARTBEAT_AFTER = timedelta(seconds=12)
TOP_SPEED = 1000

Ids = dict[str, uuid.UUID]


def prepare_demo() -> str:
    """Seed the demo with as much as this machine can play, and return a line about its repository."""
    if missing := missing_for_code():
        seed_demo()
        return f"The demo leaves out its repository, with its checks and merges, because they need {missing}."
    seed_demo(repository := ensure_repository())
    return f"See the engineers' work reach {BRANCH}: git -C {shlex.quote(str(repository))} log --graph --stat"


@in_transaction
def seed_demo(repository: Path | None = None) -> Company:
    """Make the company and its project if they are not there, and point them at this installation."""
    speed, board = demo_speed(), Actor(user=ensure_owner())
    advisory_lock("demo")
    existing = Company.objects.filter(task_prefix=STORY["company"]["task_prefix"]).first()
    company = existing or create_demo_company(board)
    # The command is set on every start, since the virtualenv may have moved.
    for agent in scripted_agents(company):
        environment = agent.adapter_config.get("env", {}) | {"DEMO_SPEED": str(speed)}
        config = {"command": COMMAND, "env": environment, "useWorkspace": True}
        update_agent(actor=board, agent_id=agent.id, adapter_config=config)
    if repository:
        connect_repository(board, company, repository)
    if not existing:
        start_agents(board, company, FIRST_HEARTBEAT_AFTER / speed)
    return company


def scripted_agents(company: Company) -> QuerySet[Agent]:
    """An agent that was given another program is left alone."""
    return company.agents.filter(adapter_config__args=ARGUMENTS).exclude(status=AgentStatus.TERMINATED)


def demo_speed() -> int:
    text = os.environ.get("PAPERCLIP_DEMO_SPEED") or "1"
    if not text.isdecimal() or not 1 <= int(text) <= TOP_SPEED:
        raise StackError(f"PAPERCLIP_DEMO_SPEED must be a whole number from 1 to {TOP_SPEED}, not {text!r}.")
    return int(text)


def create_demo_company(board: Actor) -> Company:
    company = create_company(actor=board, **STORY["company"])
    staff = hire_agents(board, company)
    create_tasks(board, company, STORY["tasks"], staff, create_goals(board, company, staff))
    return company


def start_agents(board: Actor, company: Company, starts_in: timedelta) -> None:
    """Waking was off while the tasks were assigned, so that all five agents start on the same tick of beat."""
    for agent in company.agents.all():
        update_agent(actor=board, agent_id=agent.id, wake_on_demand=True)
    company.agents.update(next_timer_at=timezone.now() + starts_in)


def connect_repository(board: Actor, company: Company, repository: Path) -> None:
    """A company that was made without the project gets it now, with its tasks."""
    # With a fixed id, the project is found again after the user has renamed it.
    project_id, url = uuid.uuid5(company.id, "repository"), repository.as_uri()
    if project := company.projects.filter(id=project_id).first():
        # The data directory or the virtualenv may have moved. What the user has set instead is left alone.
        if project.repo_url.endswith(f"/{repository.name}") and project.check_command.endswith(CHECK_ARGUMENTS):
            update_project(actor=board, project_id=project_id, repo_url=url, check_command=CHECK_COMMAND)
        return
    workspace = {"repo_url": url, "workspace_ref": BRANCH, "check_command": CHECK_COMMAND, "land": Land.MERGE}
    fields = CODE["project"] | workspace | {"id": project_id, "status": ProjectStatus.IN_PROGRESS}
    create_project(actor=board, company_id=company.id, **fields)
    agents = {agent.name: agent.id for agent in scripted_agents(company)}
    titles = dict(company.goals.values_list("title", "id"))
    staff = {key: agents[agent["name"]] for key, agent in STORY["agents"].items() if agent["name"] in agents}
    goals = {key: titles[goal["title"]] for key, goal in STORY["goals"].items() if goal["title"] in titles}
    create_tasks(board, company, CODE["tasks"], staff, goals, project_id)


def hire_agents(board: Actor, company: Company) -> Ids:
    staff: Ids = {}
    for key, agent in STORY["agents"].items():
        staff[key] = hire_agent(
            actor=board,
            company_id=company.id,
            name=agent["name"],
            role=agent["role"],
            title="Scripted agent",
            capabilities=f"{agent['duty']} {HONESTY}",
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


def create_tasks(
    board: Actor, company: Company, tasks: list[Json], staff: Ids, goals: Ids, project_id: uuid.UUID | None = None
) -> None:
    made: Ids = {}
    for task in tasks:
        made[task["title"]] = create_task(
            actor=board,
            company_id=company.id,
            title=task["title"],
            description=task["brief"].strip(),
            priority=task["priority"],
            goal_id=goals.get(task["goal"]),
            project_id=project_id,
            assignee_agent_id=staff.get(task.get("assignee", "")),
            offered_to_ids=[staff[key] for key in task.get("offered_to", [])],
            blocker_ids=[made[title] for title in task.get("after", [])],
            execution_policy=review_by_manager() if "approval" in task else None,
        ).id


def review_by_manager() -> dict[str, Any]:
    return parse(Policy, {"stages": [{"type": "review"}]})
