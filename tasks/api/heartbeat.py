"""What an agent reads at the start of a heartbeat."""

import uuid
from types import SimpleNamespace

from django.db.models import QuerySet
from rest_framework import serializers

from agents.api.routing import Call, api
from paperclip.lib.db.compiled import compiled
from paperclip.lib.rest.serializers import ApiSerializer, render
from tasks.api.comments import comment_on
from tasks.api.tasks import TASK
from tasks.models import Attachment, Comment
from tasks.queries.inbox import InboxItem, show_inbox
from tasks.queries.lookup import read_task
from tasks.queries.materials import list_materials, summaries_of
from tasks.serializers.heartbeat import HeartbeatContext, InboxItemSerializer, comment_cursor
from tasks.serializers.replies import LinkedTask, ancestors_of, links_of
from tasks.services.moves import allowed_moves

LATEST_COMMENTS = 10


class ContextQuery(ApiSerializer):
    wake_comment_id = serializers.UUIDField(required=False)


@compiled
def latest_comments(task_id: uuid.UUID) -> QuerySet[Comment]:
    return Comment.objects.filter(task_id=task_id).order_by("-number")[:LATEST_COMMENTS]


@api.get("agents/me/inbox-lite", reply=InboxItemSerializer, many=True)
def get_inbox(call: Call) -> list[InboxItem]:
    """Only what the caller can act on now, in the order to take it."""
    return show_inbox(call.actor)


@api.get(f"{TASK}/heartbeat-context", query=ContextQuery, reply=HeartbeatContext)
def get_heartbeat_context(call: Call, ref: str) -> SimpleNamespace:
    """Everything needed to work on a task, in one call."""
    actor, task = call.actor, read_task(call.actor, ref)
    comments = latest_comments(task.id)[::-1] if task.comment_count else []
    wake_comment_id = call.query.get("wake_comment_id")
    return SimpleNamespace(
        issue=render(LinkedTask, task, **links_of(task, actor)),
        ancestors=ancestors_of(task, actor),
        goal=task.goal,
        goal_ancestors=task.goal.ancestors() if task.goal else [],
        project=task.project,
        comments=comments,
        comment_cursor=comment_cursor(task, comments[-1] if comments else None),
        attachments=list_materials(Attachment, task),
        documents=summaries_of(task),
        changes=task.branch if task.has_branch else None,
        wake_comment=comment_on(task.comments.all(), wake_comment_id) if wake_comment_id else None,
        last_run=actor.run.context.get("lastRun") if actor.run else None,
        moves=allowed_moves(task, actor),
    )
