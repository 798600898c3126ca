from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Case, F, Q, When

from agents.models import Agent, Company, Run
from goals.models import Goal, Project
from paperclip.lib.db.fields import IdList, Line, Text
from paperclip.lib.db.models import never_deleted
from paperclip.lib.db.tree import TreeNode
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT
from tasks.models.choices import CLOSED, ESCALATED, OPEN, SERVER_GATES, Delivery, Party, Priority, Status, WaitReason
from tasks.models.inbox_order import HELP_ORDER, WORK_ORDER

# Each move rewrites every index entry of its row, so relations are indexed in Meta, and only where they are set.
OPTIONAL: dict[str, Any] = {"on_delete": models.PROTECT, "null": True, "blank": True, "db_index": False}
LIST_ORDER = ["priority_rank", "-updated_at"]


def with_priority(*priorities: str) -> Q:
    """Filter by `priority_rank`, because the indexes are on that column."""
    return Q(priority_rank__in=[Priority.values.index(priority) for priority in priorities])


def index_where_set(field: str, *more: str) -> models.Index:
    return models.Index(fields=[field, *more], condition=Q(**{f"{field}__isnull": False}), name=f"task_by_{field}")


def rule(name: str, condition: Q) -> models.CheckConstraint:
    return models.CheckConstraint(condition=condition, name=f"task_{name}")


class Task(TreeNode):
    company = models.ForeignKey(Company, models.PROTECT, related_name="tasks", db_index=False)
    number = models.PositiveIntegerField(editable=False)
    identifier = models.CharField(max_length=24, editable=False)
    title = Line(max_length=TITLE_LIMIT)
    description = Text(blank=True, max_length=BODY_LIMIT)
    brief_is_vague = models.BooleanField(default=False, editable=False)
    status = models.CharField(max_length=20, choices=Status, default=Status.BACKLOG)
    priority = models.CharField(max_length=20, choices=Priority, default=Priority.MEDIUM)
    priority_rank = models.GeneratedField(
        expression=Case(*[When(priority=value, then=rank) for rank, value in enumerate(Priority.values)]),
        output_field=models.SmallIntegerField(),
        db_persist=True,
    )
    goal = models.ForeignKey(Goal, related_name="tasks", **OPTIONAL)
    project = models.ForeignKey(Project, related_name="tasks", **OPTIONAL)
    parent = models.ForeignKey("self", related_name="subtasks", **OPTIONAL)
    has_links = models.BooleanField(default=False, help_text="It has had a parent, subtask, blocker or waiter.")
    has_branch = models.BooleanField(default=False, db_default=False, help_text="It has a row in TaskBranch.")
    has_materials = models.BooleanField(default=False, help_text="It has had a document or file.")
    label_ids = IdList()
    comment_count = models.PositiveIntegerField(default=0)

    # Where it came from
    created_by_agent = models.ForeignKey(Agent, related_name="+", **OPTIONAL)
    created_by_user = models.ForeignKey(User, related_name="+", **OPTIONAL)
    created_by_run = models.ForeignKey(Run, related_name="+", **OPTIONAL)
    origin_id = models.UUIDField(null=True, blank=True, help_text="The routine that made it.")
    request_depth = models.PositiveIntegerField(default=0)
    billing_code = Line(max_length=200, blank=True)
    requester = models.ForeignKey(Agent, related_name="+", help_text="Who sent it into another team.", **OPTIONAL)
    receiver = models.ForeignKey(Agent, related_name="+", help_text="Who got it in that team.", **OPTIONAL)

    # Who has it
    assignee_agent = models.ForeignKey(Agent, related_name="tasks", **OPTIONAL)
    assignee_user = models.ForeignKey(User, related_name="tasks", **OPTIONAL)
    offered_to_ids = IdList()
    checkout_run = models.ForeignKey(Run, related_name="held_tasks", **OPTIONAL)
    checked_out_at = models.DateTimeField(null=True, blank=True)
    worker_ids = IdList(help_text="Agents that ever checked it out.")
    past_assignee_ids = IdList(help_text="Agents that it was ever assigned to.")
    participant_ids = IdList(help_text="Agents that were mentioned, or asked to review or unblock it.")
    started_at = models.DateTimeField(null=True, blank=True)
    completed_at = models.DateTimeField(null=True, blank=True)
    cancelled_at = models.DateTimeField(null=True, blank=True)

    # Who it waits on: see tasks.rules.waiting
    ready = models.BooleanField(default=False, help_text="Its assignee, or whoever it is offered to, can take it now.")
    waiting_on = models.CharField(max_length=10, choices=Party, blank=True)
    waiting_agent = models.ForeignKey(Agent, related_name="+", **OPTIONAL)
    waiting_reason = models.CharField(max_length=10, choices=WaitReason, blank=True)
    waiting_since = models.DateTimeField(null=True, blank=True)
    check_at = models.DateTimeField(null=True, blank=True, help_text="When to escalate it, or remind the Board.")
    blocked_at = models.DateTimeField(null=True, blank=True)
    blocked_reason = Text(blank=True, help_text="Why it is blocked or stalled.")
    blocked_run_id = models.UUIDField(null=True, blank=True, help_text="The run that blocked it.")
    context_used_run_id = models.UUIDField(
        null=True, blank=True, help_text="The run that has commented on its new context, with no checkout."
    )
    waits_on_request = models.BooleanField(default=False, help_text="It is blocked on an approval or a question.")
    open_requests = models.PositiveIntegerField(default=0, help_text="Undecided approvals and questions.")
    unblock_descriptor = models.JSONField(null=True, blank=True)

    # Review: see tasks.rules.review
    execution_policy = models.JSONField(null=True, blank=True)
    policy_author = models.ForeignKey(Agent, related_name="+", help_text="Empty for the Board.", **OPTIONAL)
    review_stage = models.PositiveSmallIntegerField(default=0)
    review_outcome = models.CharField(max_length=20, blank=True)
    changes_requested_count = models.PositiveIntegerField(default=0)

    # Checks and landing: see tasks.rules.gates
    delivery = models.CharField(max_length=10, choices=Delivery, blank=True, db_default="", default="")

    # Counters: see tasks.rules.breakers
    breaker = models.CharField(max_length=30, blank=True, help_text="The breaker that tripped, until it is answered.")
    times_blocked = models.PositiveIntegerField(default=0)
    returns = models.PositiveIntegerField(default=0)
    failed_runs = models.PositiveIntegerField(default=0)
    agent_wakes = models.PositiveIntegerField(default=0)
    runs_without_progress = models.PositiveIntegerField(default=0)
    bypass_attempts = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["identifier"], name="task_identifier_unique"),
            models.UniqueConstraint(fields=["company", "number"], name="task_number_unique"),
            rule("status_known", Q(status__in=Status.values)),
            rule("priority_known", Q(priority__in=Priority.values)),
            rule("not_own_parent", ~Q(parent=F("id"))),
            rule("one_assignee", Q(assignee_agent=None) | Q(assignee_user=None)),
            rule(
                "active_is_somebodys",
                ~Q(status__in=[Status.TODO, Status.IN_PROGRESS])
                | Q(assignee_agent__isnull=False)
                | Q(assignee_user__isnull=False)
                | Q(status=Status.TODO) & ~Q(offered_to_ids=[]),
            ),
            rule("held_is_in_progress", Q(checkout_run=None) | Q(status=Status.IN_PROGRESS, assignee_user=None)),
            rule(
                "open_waits_on_someone",
                Q(status__in=CLOSED, waiting_on="", ready=False) | ~Q(status__in=CLOSED) & ~Q(waiting_on=""),
            ),
            rule(
                "agent_has_deadline",
                ~Q(waiting_on=Party.AGENT) | Q(check_at__isnull=False) | Q(checkout_run__isnull=False),
            ),
            rule(
                "request_wait_has_request",
                Q(waits_on_request=False) | Q(status=Status.BLOCKED, waiting_on=Party.BOARD, open_requests__gt=0),
            ),
            rule(
                "gate_is_in_review",
                Q(delivery="")
                | Q(delivery__in=[*SERVER_GATES, Delivery.REVIEW], status=Status.IN_REVIEW)
                | Q(delivery__in=[Delivery.UNCHANGED, Delivery.ON_BRANCH, Delivery.LANDED], status=Status.DONE),
            ),
            rule(
                "system_has_deadline",
                ~Q(waiting_on=Party.SYSTEM) | Q(check_at__isnull=False, delivery__in=SERVER_GATES),
            ),
            rule("done_has_time", ~Q(status=Status.DONE) | Q(completed_at__isnull=False)),
            rule("cross_team_is_billed", Q(requester=None) | ~Q(billing_code="")),
        ]
        indexes = [
            models.Index(fields=["company", *LIST_ORDER], name="task_by_company"),
            models.Index(fields=["company", "status", *LIST_ORDER], name="task_by_status"),
            models.Index(fields=["company", "updated_at"], name="task_by_change"),
            models.Index(fields=["goal", "company", "status", "priority_rank"], name="task_by_goal"),
            models.Index(fields=["billing_code", *LIST_ORDER], condition=~Q(billing_code=""), name="task_by_code"),
            models.Index(fields=["waiting_on", *LIST_ORDER], condition=~Q(waiting_on=""), name="task_by_party"),
            index_where_set("waiting_agent"),
            models.Index(fields=["project"], condition=Q(delivery__in=SERVER_GATES), name="task_at_gate"),
            index_where_set("assignee_agent", *LIST_ORDER),
            index_where_set("assignee_user"),
            index_where_set("project", *LIST_ORDER),
            index_where_set("parent"),
            index_where_set("created_by_agent", "created_by_run"),
            index_where_set("check_at"),
            index_where_set("origin_id", "status"),
            models.Index(fields=["company", "completed_at"], condition=Q(completed_at__isnull=False), name="task_done"),
            # The overview counts open tasks from this index alone, because their rows are scattered among closed ones.
            models.Index(
                fields=["company", "status"],
                include=[
                    *["goal", "priority", "assignee_agent", "assignee_user", "offered_to_ids"],
                    *[
                        "brief_is_vague",
                        "bypass_attempts",
                        "blocked_at",
                        "waiting_reason",
                        "waiting_on",
                        "waiting_agent",
                    ],
                ],
                condition=Q(status__in=OPEN),
                name="task_open",
            ),
            models.Index("assignee_agent", "company", *WORK_ORDER, condition=Q(ready=True), name="task_ready"),
            models.Index(
                "waiting_agent",
                "company",
                *HELP_ORDER,
                condition=Q(waiting_reason__in=ESCALATED),
                name="task_escalated",
            ),
            GinIndex(fields=["ancestor_ids"], condition=Q(parent__isnull=False), name="task_by_ancestor"),
            GinIndex(
                fields=["label_ids", "offered_to_ids", "participant_ids", "past_assignee_ids"],
                gin_pending_list_limit=128,
                name="task_by_listed_id",
            ),
        ]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return f"{self.identifier} {self.title}".strip()

    def get_absolute_url(self) -> str:
        return f"/{self.identifier.partition('-')[0]}/issues/{self.identifier}"

    @property
    def is_closed(self) -> bool:
        return self.status in CLOSED

    @property
    def is_assigned(self) -> bool:
        return self.assignee_agent_id is not None or self.assignee_user_id is not None

    @property
    def is_assigned_or_offered(self) -> bool:
        return self.is_assigned or bool(self.offered_to_ids)

    @property
    def origin_kind(self) -> str:
        return "routine_execution" if self.origin_id else "manual"

    @property
    def is_cross_team(self) -> bool:
        return self.requester_id is not None

    @property
    def is_escalated(self) -> bool:
        return self.waiting_reason in ESCALATED

    @property
    def is_at_server_gate(self) -> bool:
        return self.delivery in SERVER_GATES

    @property
    def has_open_pull_request(self) -> bool:
        return self.delivery == Delivery.LANDING and bool(self.branch.pull_request.get("isOpen"))

    @property
    def escalates_at(self) -> datetime | None:
        return None if self.waiting_on == Party.BOARD else self.check_at


class Dependency(models.Model):
    """`task` cannot start or finish while `blocker` is open."""

    task = models.ForeignKey(Task, models.PROTECT, related_name="dependencies", db_index=False)
    blocker = models.ForeignKey(Task, models.PROTECT, related_name="dependents")
    set_by_agent = models.ForeignKey(Agent, related_name="+", **OPTIONAL)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["task", "blocker"], name="dependency_once"),
            models.CheckConstraint(condition=~Q(task=F("blocker")), name="dependency_not_on_itself"),
        ]


class TaskWords(models.Model):
    """The search terms of a brief. They have their own table, so that moving a task does not index them again."""

    task = models.OneToOneField(Task, models.PROTECT, primary_key=True, related_name="search_entry")
    words = SearchVectorField()

    class Meta:
        indexes = [GinIndex(fields=["words"], gin_pending_list_limit=128, name="task_words")]
