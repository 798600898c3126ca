"""Finds an action by the name that a form posts."""

from django.core.exceptions import BadRequest

import agents.forms.keys  # noqa: F401
import paperclip.approvals.actions
import paperclip.company.actions.agents
import paperclip.company.actions.approvals
import paperclip.company.actions.members
import paperclip.company.actions.projects
import paperclip.heartbeats.actions
import paperclip.notifications.actions
import paperclip.routines.actions
import paperclip.secrets.actions  # noqa: F401  (Importing a module registers its actions.)
import tasks.forms.code
import tasks.forms.materials  # noqa: F401
from agents.forms.action import Action


def action_named(do: str) -> type[Action]:
    if kind := Action.by_name.get(do.partition(":")[0]):
        return kind
    raise BadRequest("There is no such action.")
