"""A person looking at one company, with the small lists that forms offer, each read once."""

import uuid
from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.urls import reverse

from agents.actor import actor_of, person_name
from agents.models import UNEMPLOYED, Agent, Company, MemberRole
from agents.queries import board_of
from paperclip.lib.forms import Choices


class BaseViewer:
    def __init__(self, request: HttpRequest, company: Company) -> None:
        assert isinstance(request.user, User)
        self.request, self.user, self.actor, self.company = request, request.user, actor_of(request), company

    def url(self, route: str, /, *args: object, **query: Any) -> str:
        """The address of one of this company's pages."""
        return reverse(route, args=[self.company.task_prefix, *args], query=query)

    @property
    def is_member(self) -> bool:
        return self.actor.has_role(self.company.id, MemberRole.MEMBER)

    @property
    def is_admin(self) -> bool:
        return self.actor.has_role(self.company.id, MemberRole.ADMIN)

    @cached_property
    def agents(self) -> dict[uuid.UUID, Agent]:
        """The company's agents by id, in the order of the org chart."""
        found = self.company.agents.defer("instructions", "metadata", "adapter_config")
        return {agent.id: agent for agent in sorted(found, key=lambda agent: agent.path)}

    @cached_property
    def goals(self) -> dict[uuid.UUID, Any]:
        """The company's goals by id, in tree order."""
        return {goal.id: goal for goal in sorted(self.company.goals.defer("description"), key=lambda goal: goal.path)}

    @cached_property
    def projects(self) -> dict[uuid.UUID, Any]:
        return {project.id: project for project in self.company.projects.defer("description").order_by("name")}

    @cached_property
    def labels(self) -> dict[uuid.UUID, Any]:
        return {label.id: label for label in self.company.labels.order_by("name")}

    @cached_property
    def people(self) -> dict[int, User]:
        """The people who can be given work."""
        return {user.id: user for user in board_of(self.company.id)}

    @cached_property
    def agent_choices(self) -> Choices:
        employed = (agent for agent in self.agents.values() if agent.status not in UNEMPLOYED)
        return [(str(agent.id), agent.name) for agent in employed]

    @cached_property
    def assignee_choices(self) -> Choices:
        people = [(str(pk), person_name(user) + " (you)" * (user == self.user)) for pk, user in self.people.items()]
        return [*self.agent_choices, *people]

    @cached_property
    def goal_choices(self) -> Choices:
        return [(str(pk), "\N{EM SPACE}" * len(goal.ancestor_ids) + goal.title) for pk, goal in self.goals.items()]

    @cached_property
    def project_choices(self) -> Choices:
        return [(str(pk), project.name) for pk, project in self.projects.items()]
