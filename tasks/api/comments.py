import uuid

import django_filters
from django.db.models import QuerySet

from agents.api.routing import Call, api
from paperclip.lib.errors import NotFound
from tasks.api.tasks import TASK
from tasks.models import Comment
from tasks.queries.lookup import read_task, task_id_of
from tasks.serializers.bodies import CommentBody
from tasks.serializers.replies import CommentSerializer
from tasks.services import editing


class CommentFilter(django_filters.FilterSet):
    order = django_filters.ChoiceFilter(method="sort", choices=[("asc", "asc"), ("desc", "desc")])
    after = django_filters.UUIDFilter(method="past", help_text="Comments past this one, in the chosen order.")
    afterCommentId = django_filters.UUIDFilter(method="past", help_text="The same as `after`.")

    class Meta:
        model = Comment
        fields: list[str] = []

    def sort(self, comments: QuerySet[Comment], name: str, order: str) -> QuerySet[Comment]:
        return comments.order_by("number" if order == "asc" else "-number")

    def past(self, comments: QuerySet[Comment], name: str, comment_id: uuid.UUID) -> QuerySet[Comment]:
        anchor = comments.filter(id=comment_id).values("number")
        return comments.filter(
            **{"number__gt" if self.form.cleaned_data.get("order") == "asc" else "number__lt": anchor}
        )


def comment_on(comments: QuerySet[Comment], comment_id: uuid.UUID) -> Comment:
    comment = comments.filter(id=comment_id).first()
    if comment is None:
        raise NotFound("comment")
    return comment


@api.get(f"{TASK}/comments", reply=CommentSerializer, page=100, filters=CommentFilter)
def list_comments(call: Call, ref: str) -> QuerySet[Comment]:
    """Newest first, unless `order=asc`."""
    return read_task(call.actor, ref).comments.order_by("-number")


@api.post(f"{TASK}/comments", body=CommentBody, reply=CommentSerializer, status=201)
def create_comment(call: Call, ref: str) -> Comment:
    """Mention an agent as `@name` or `[@Name](agent://id)`."""
    return editing.post_comment(actor=call.actor, task_id=task_id_of(call.actor, ref), **call.body)


@api.get(f"{TASK}/comments/<uuid:comment_id>", reply=CommentSerializer)
def get_comment(call: Call, ref: str, comment_id: uuid.UUID) -> Comment:
    return comment_on(read_task(call.actor, ref).comments.all(), comment_id)
