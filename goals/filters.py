import django_filters

from goals.models import Goal, GoalLevel, GoalStatus, Project, ProjectStatus
from paperclip.lib.rest.lists import IdOrNull, OneOf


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
