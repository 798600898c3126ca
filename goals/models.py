import re

from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models import F, Q

from agents.models import Agent, Company
from agents.models.budget import Budgeted
from paperclip.lib.db.fields import IdList, Line, Text
from paperclip.lib.db.models import Entity, never_deleted
from paperclip.lib.db.tree import TreeNode
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT


class GoalLevel(models.TextChoices):
    COMPANY = "company"
    TEAM = "team"
    AGENT = "agent"
    TASK = "task"


class GoalStatus(models.TextChoices):
    PLANNED = "planned"
    ACTIVE = "active"
    ACHIEVED = "achieved"
    CANCELLED = "cancelled"


class Goal(TreeNode):
    company = models.ForeignKey(Company, models.PROTECT, related_name="goals")
    title = Line(max_length=TITLE_LIMIT)
    description = Text(blank=True, max_length=BODY_LIMIT)
    level = models.CharField(max_length=20, choices=GoalLevel, default=GoalLevel.TASK)
    status = models.CharField(max_length=20, choices=GoalStatus, default=GoalStatus.PLANNED)
    parent = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="children")
    owner_agent = models.ForeignKey(Agent, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        constraints = [models.CheckConstraint(condition=~Q(parent=F("id")), name="goal_not_own_parent")]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"{self.company.get_absolute_url()}goals/{self.id}"


class ProjectStatus(models.TextChoices):
    BACKLOG = "backlog"
    PLANNED = "planned"
    IN_PROGRESS = "in_progress", "In progress"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


class Land(models.TextChoices):
    BRANCH = "branch", "Leave it on its branch"
    MERGE = "merge", "Merge it into the target branch"
    PULL_REQUEST = "pull_request", "Open a pull request"


class Project(Entity, Budgeted):
    company = models.ForeignKey(Company, models.PROTECT, related_name="projects", db_index=False)
    name = Line(max_length=200)
    url_key = models.CharField(max_length=100, editable=False)
    description = Text(blank=True, max_length=BODY_LIMIT)
    status = models.CharField(max_length=20, choices=ProjectStatus, default=ProjectStatus.BACKLOG)
    goal_ids = IdList(help_text="Its tasks serve the first of these unless they say otherwise.")
    lead_agent = models.ForeignKey(Agent, models.PROTECT, null=True, blank=True, related_name="+")
    target_date = models.DateField(null=True, blank=True)
    color = Line(max_length=20, blank=True)
    archived_at = models.DateTimeField(null=True, blank=True)
    workspace_path = models.CharField(
        "working directory",
        max_length=4096,
        blank=True,
        validators=[RegexValidator(r"^(/|~/)", "Give a full path, which starts with / or ~/.")],
        help_text="Where agents work on its tasks. In a git repository, each task gets a clone and a branch.",
    )
    repo_url = models.CharField(
        "repository URL", max_length=2000, blank=True, help_text="A repository to clone, in place of a local one."
    )
    workspace_ref = models.CharField(
        "target branch", max_length=200, blank=True, help_text="Where tasks' branches start. Empty: the default one."
    )
    copy_files = ArrayField(
        models.CharField(max_length=1000),
        default=list,
        blank=True,
        verbose_name="files to copy",
        help_text="Files that git ignores, such as .env, to copy into each new workspace.",
    )
    setup_command = models.TextField(
        "set-up command",
        max_length=10_000,
        blank=True,
        help_text="Runs once in each new workspace, with the internet. Example: npm ci",
    )
    check_command = models.TextField(
        max_length=10_000, blank=True, help_text="It must pass before a task is done. Example: npm test"
    )
    check_timeout_sec = models.PositiveIntegerField(
        "check timeout in seconds",
        default=1800,
        validators=[MinValueValidator(1), MaxValueValidator(6 * 3600)],
        help_text="A check that takes longer has failed.",
    )
    allowed_domains = ArrayField(
        models.CharField(max_length=300),
        default=list,
        blank=True,
        help_text="Hosts that its check and its agents may reach, such as a package registry or localhost:5432.",
    )
    protected_paths = ArrayField(
        models.CharField(max_length=1000),
        default=list,
        blank=True,
        help_text="A change to one of these needs a person's approval. Name what decides how the work is checked.",
    )
    land = models.CharField("finished work", max_length=20, choices=Land, default=Land.BRANCH)
    # Entries as in paperclip.secrets.entries: its variables under "env", and {"token": entry} under "repository".
    private_values = models.JSONField(default=dict, blank=True, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company", "url_key"], name="project_url_key_unique")]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.name

    @property
    def has_workspace(self) -> bool:
        return bool(self.workspace_path or self.repo_url)

    @property
    def repository(self) -> str:
        return self.repo_url or self.workspace_path

    @property
    def repository_name(self) -> str:
        """The last part of the path or URL, which is what `git clone` would call the directory."""
        return re.split("[/:]", self.repository.rstrip("/").removesuffix(".git").rstrip("/"))[-1]

    def get_absolute_url(self) -> str:
        return f"{self.company.get_absolute_url()}projects/{self.id}"
