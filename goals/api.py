"""Editing a goal and reporting its progress touch tasks, so those endpoints are in `tasks`."""

import uuid
from typing import Any

import django_filters
from django.db.models import QuerySet
from rest_framework import serializers

from agents.api.serializers import CompanyHint
from agents.db.compiled import by_ids
from agents.directory import find
from agents.models import Company
from agents.rest.lists import IdOrNull, OneOf
from agents.rest.routing import COMPANY, Call, api
from agents.rest.serializers import render
from goals import services
from goals.models import Goal, GoalLevel, GoalStatus, Project, ProjectStatus
from goals.serializers import GoalBody, GoalSerializer, ProjectBody, ProjectSerializer


class GoalFilter(django_filters.FilterSet):
    status = OneOf(choices=GoalStatus.choices)
    level = OneOf(choices=GoalLevel.choices)
    parentId = IdOrNull("parent_id")

    class Meta:
        model = Goal
        fields: list[str] = []


class ProjectFilter(django_filters.FilterSet):
    status = OneOf(choices=ProjectStatus.choices)

    class Meta:
        model = Project
        fields: list[str] = []


class ProjectDetail(ProjectSerializer):
    goals = serializers.SerializerMethodField()

    class Meta:
        model = Project
        fields = [*ProjectSerializer.Meta.fields, "goals"]

    def get_goals(self, project: Project) -> list[dict[str, Any]]:
        return [render(GoalSerializer, goal) for goal in by_ids(Goal, project.goal_ids)]


@api.get(f"{COMPANY}/goals", reply=GoalSerializer, page=500, filters=GoalFilter)
def list_goals(call: Call, company_id: uuid.UUID) -> QuerySet[Goal]:
    return call.actor.get(Company, company_id).goals.order_by("id")


@api.post(f"{COMPANY}/goals", body=GoalBody, reply=GoalSerializer, status=201)
def create_goal(call: Call, company_id: uuid.UUID) -> Goal:
    return services.create_goal(actor=call.actor, company_id=company_id, **call.body)


@api.get("goals/<uuid:goal_id>", reply=GoalSerializer)
def get_goal(call: Call, goal_id: uuid.UUID) -> Goal:
    return call.actor.get(Goal, goal_id)


@api.get(f"{COMPANY}/projects", reply=ProjectSerializer, page=500, filters=ProjectFilter)
def list_projects(call: Call, company_id: uuid.UUID) -> QuerySet[Project]:
    return call.actor.get(Company, company_id).projects.order_by("id")


@api.post(f"{COMPANY}/projects", body=ProjectBody, reply=ProjectDetail, status=201)
def create_project(call: Call, company_id: uuid.UUID) -> Project:
    return services.create_project(actor=call.actor, company_id=company_id, **call.body)


@api.get("projects/<str:ref>", query=CompanyHint, reply=ProjectDetail)
def get_project(call: Call, ref: str) -> Project:
    return find(call.actor, Project, ref, **call.query)


@api.patch("projects/<str:ref>", query=CompanyHint, body=ProjectBody, reply=ProjectDetail)
def update_project(call: Call, ref: str) -> Project:
    project = find(call.actor, Project, ref, **call.query)
    return services.update_project(actor=call.actor, project_id=project.id, **call.body)
