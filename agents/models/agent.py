import uuid
from datetime import datetime

from django.core.validators import MinValueValidator, RegexValidator
from django.db import models
from django.db.models import F, Q

from agents.models.budget import Budgeted
from agents.models.company import Company
from paperclip.lib.db.fields import Line, Text, validate_timezone
from paperclip.lib.db.models import never_deleted
from paperclip.lib.db.tree import TreeNode
from paperclip.lib.queues import QUEUE_NAME, QUEUE_NAME_RULE
from paperclip.lib.schedule import next_cron_time, next_interval_time, validate_cron
from paperclip.lib.text import BODY_LIMIT


class Role(models.TextChoices):
    CEO = "ceo", "CEO"
    CTO = "cto", "CTO"
    CMO = "cmo", "CMO"
    CFO = "cfo", "CFO"
    SECURITY = "security"
    ENGINEER = "engineer"
    DESIGNER = "designer"
    PM = "pm", "PM"
    QA = "qa", "QA"
    DEVOPS = "devops", "DevOps"
    RESEARCHER = "researcher"
    GENERAL = "general"


class AgentStatus(models.TextChoices):
    IDLE = "idle"
    RUNNING = "running"
    PAUSED = "paused"
    ERROR = "error"
    PENDING_APPROVAL = "pending_approval", "Pending approval"
    TERMINATED = "terminated"


UNEMPLOYED = (AgentStatus.TERMINATED, AgentStatus.PENDING_APPROVAL)


class PauseReason(models.TextChoices):
    MANUAL = "manual"
    BUDGET = "budget"
    IMPORT = "import"


class Agent(TreeNode, Budgeted):
    PARENT = "reports_to"
    ACTIVE_STATUSES = (AgentStatus.IDLE, AgentStatus.RUNNING)

    company = models.ForeignKey(Company, models.PROTECT, related_name="agents", db_index=False)
    name = Line(max_length=100)
    url_key = models.CharField(max_length=100, editable=False)
    role = models.CharField(max_length=20, choices=Role, default=Role.GENERAL)
    title = Line(max_length=200, blank=True)
    icon = Line(max_length=50, blank=True)
    capabilities = Text(blank=True, max_length=BODY_LIMIT)
    instructions = Text(blank=True, max_length=BODY_LIMIT)
    metadata = models.JSONField(null=True, blank=True)
    reports_to = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="reports")

    status = models.CharField(max_length=20, choices=AgentStatus, default=AgentStatus.IDLE)
    status_note = Text(blank=True, help_text="Why it is stopped.")
    pause_reason = models.CharField(max_length=20, choices=PauseReason, blank=True)
    paused_at = models.DateTimeField(null=True, blank=True)

    adapter_type = models.CharField(max_length=50, default="process")
    adapter_config = models.JSONField(default=dict, blank=True)
    run_cap_micros = models.PositiveBigIntegerField(default=0, help_text="Per run. 0 means no limit.")
    worker_queue = models.CharField(
        max_length=50,
        blank=True,
        default="",
        validators=[RegexValidator(QUEUE_NAME, QUEUE_NAME_RULE)],
        help_text="Only workers started with this --queue launch it. Empty: any worker.",
    )

    timer_enabled = models.BooleanField(default=True)
    interval_sec = models.PositiveIntegerField(default=300, validators=[MinValueValidator(1)])
    cron = models.CharField(
        max_length=200,
        blank=True,
        validators=[validate_cron],
        help_text="Five fields. Replaces the interval.",
    )
    timezone = models.CharField(max_length=64, default="UTC", validators=[validate_timezone])
    wake_on_demand = models.BooleanField(default=True, help_text="Wake as soon as there is work.")
    proactive = models.BooleanField(default=False, help_text="Run on the timer even with an empty inbox.")

    next_timer_at = models.DateTimeField(null=True, editable=False)
    last_heartbeat_at = models.DateTimeField(null=True, editable=False)
    backoff_level = models.PositiveIntegerField(default=0, editable=False)
    backoff_until = models.DateTimeField(null=True, editable=False)
    recheck_at = models.DateTimeField(null=True, editable=False, help_text="Ticks leave its wakes until then.")
    idle_runs = models.PositiveIntegerField(default=0, editable=False)
    skipped_wakes = models.PositiveBigIntegerField(default=0, editable=False)
    last_skip_reason = models.CharField(max_length=40, blank=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["company", "url_key"], name="agent_url_key_unique"),
            models.CheckConstraint(condition=~Q(reports_to=F("id")), name="agent_not_own_manager"),
            models.CheckConstraint(condition=Q(status__in=AgentStatus.values), name="agent_status_known"),
        ]
        indexes = [
            models.Index(fields=["next_timer_at"], condition=Q(next_timer_at__isnull=False), name="agent_timer_due")
        ]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"{self.company.get_absolute_url()}agents/{self.url_key}"

    @property
    def is_ceo(self) -> bool:
        return self.role == Role.CEO and self.reports_to_id is None

    @property
    def can_run(self) -> bool:
        return self.status in self.ACTIVE_STATUSES

    @property
    def is_external(self) -> bool:
        """An external agent opens its own runs on its own schedule. Paperclip never launches it."""
        return self.adapter_type == "external"

    def timer_after(self, moment: datetime) -> datetime | None:
        """Return when the timer is next due. An interval counts from the previous due time, so it does not drift."""
        if not self.timer_enabled:
            return None
        if self.cron:
            return next_cron_time(self.cron, self.timezone, moment)
        return next_interval_time(self.interval_sec, self.next_timer_at or moment, moment)

    def subtree_ids(self) -> list[uuid.UUID]:
        """Return the ids of this agent and all agents below it. PostgreSQL estimates rows better for a list of ids."""
        return [self.id, *self.descendants().filter(company_id=self.company_id).values_list("id", flat=True)]

    def team_lead(self) -> "Agent | None":
        """Return the highest agent in this one's chain of command that is not the CEO. The CEO has no team."""
        return next((agent for agent in [*self.ancestors()[::-1], self] if not agent.is_ceo), None)
