"""A task's code: its branch, the files that it changes, and the checks that were run on it.

Workers write these from git, so that any web server can show them.
"""

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q

from agents.models import Company
from goals.models import Project
from paperclip.lib.db.fields import IdList
from paperclip.lib.db.models import Entity
from tasks.models.task import Task

SHORT_COMMIT = 10


def commit_field(help_text: str) -> models.CharField[str, str]:
    return models.CharField(max_length=64, blank=True, help_text=help_text)


def short(commit: str) -> str:
    return commit[:SHORT_COMMIT]


class CheckStatus(models.TextChoices):
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    SETUP_FAILED = "setup_failed", "Set-up failed"
    INTERRUPTED = "interrupted"


class Check(Entity):
    """One run of a project's check command, on a clean checkout of one commit."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.PROTECT, related_name="checks", db_index=False)
    commit = commit_field("What was checked.")
    is_of_target = models.BooleanField(
        default=False, db_default=False, help_text="The project's target branch has had exactly these files."
    )
    subject = models.CharField(max_length=64, help_text="A digest of the commit's files and the project's commands.")
    status = models.CharField(max_length=20, choices=CheckStatus, default=CheckStatus.RUNNING)
    ending = models.CharField(max_length=200, blank=True, help_text="Why it did not pass, as a sentence.")
    exit_code = models.IntegerField(null=True)
    output = models.TextField(blank=True, help_text="The end of it. It grows while the check runs.")
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["subject", "created_at"], name="check_by_subject"),
            models.Index(fields=["project", "created_at"], name="check_by_project"),
            models.Index(fields=["project", "created_at"], condition=Q(is_of_target=True), name="check_of_target"),
            models.Index(fields=["updated_at"], condition=Q(status="running"), name="check_running"),
        ]

    def __str__(self) -> str:
        return f"Check of {short(self.commit)}"

    @property
    def has_passed(self) -> bool:
        return self.status == CheckStatus.PASSED


class ReviewWish(models.TextChoices):
    """A review that is wanted besides any that the policy requires."""

    ALWAYS = "always"
    IF_CHANGED = "if_changed", "If code changed"


class TaskBranch(Entity):
    """Whoever changes a row holds its task's lock, except for the lease."""

    task = models.OneToOneField(Task, models.PROTECT, related_name="branch")
    company = models.ForeignKey(Company, models.PROTECT, related_name="+", db_index=False)

    # What is on it. At the gates this stays as it was submitted, so it is what a reviewer decides on.
    target = models.CharField(
        max_length=255, blank=True, help_text="The branch that it is compared with, and lands on."
    )
    base = commit_field("Where it left the target.")
    head = commit_field("Empty while it has no work.")
    commits = models.JSONField(default=list, help_text="The newest, each as {id, subject, author, createdAt}.")
    commit_count = models.PositiveIntegerField(default=0)
    file_count = models.PositiveIntegerField(default=0)
    added = models.PositiveBigIntegerField(default=0)
    removed = models.PositiveBigIntegerField(default=0)

    # What its author's last run left in the workspace
    open_run_ids = IdList(help_text="Runs that have its workspace, and whose work is not collected yet.")
    collected = commit_field("The workspace's commit, if it could not be pushed.")
    uncommitted = models.JSONField(default=list)
    stray = models.JSONField(default=list, help_text="Where else there are commits.")

    # Its way through the gates
    round = models.PositiveIntegerField(
        default=0, help_text="A worker's result counts only in the round that it began in."
    )
    submitted_at = models.DateTimeField(null=True, help_text="When it joined its present queue.")
    author_run_id = models.UUIDField(null=True, help_text="The run that finished it. Empty for a person.")
    review_wish = models.CharField(max_length=20, choices=ReviewWish, blank=True)
    latest_check = models.ForeignKey(Check, models.SET_NULL, null=True, related_name="+")
    protected_paths = models.JSONField(default=list, help_text="The project's, when it was checked.")
    needs_person = models.BooleanField(
        default=False, help_text="It changes a protected path, and no person agreed yet."
    )
    reviewed = commit_field("The last commit that went to review.")
    replaced_at = models.DateTimeField(null=True, help_text="When that took the place of another that was reviewed.")
    waived = commit_field("A person has let this commit land despite its check.")
    waived_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    trouble = models.CharField(max_length=64, blank=True, help_text="A digest of what the Board was told of.")
    retried_at = models.DateTimeField(null=True, help_text="No failure from before this is taken as known.")

    # Where it landed
    landed_commit = commit_field("The commit of the target that has its work.")
    landed_at = models.DateTimeField(null=True)
    pull_request = models.JSONField(default=dict, help_text="Its number and url, and what was relayed from it.")

    # The lease of the worker that has it: see paperclip.delivery.leases
    worker_queue = models.CharField(max_length=50, blank=True)
    due_at = models.DateTimeField(null=True, help_text="No worker takes it before this.")
    lease_id = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True)
    has_slot = models.BooleanField(default=False, help_text="Its worker may run checks.")
    needs_slot = models.BooleanField(default=False)
    lost_leases = models.PositiveSmallIntegerField(default=0)

    class Meta:
        verbose_name_plural = "task branches"
        indexes = [
            models.Index(fields=["lease_id"], condition=Q(lease_id__isnull=False), name="branch_leased"),
            models.Index(fields=["company", "landed_at"], condition=Q(landed_at__isnull=False), name="branch_landed"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return branch_of(self.task.identifier)

    def get_absolute_url(self) -> str:
        return f"{self.task.get_absolute_url()}/changes"

    @property
    def is_waived(self) -> bool:
        return bool(self.waived) and self.waived == self.head


TASK_BRANCHES = "paperclip/"


def branch_of(identifier: str) -> str:
    return f"{TASK_BRANCHES}{identifier}"


class ChangedFile(models.Model):
    branch = models.ForeignKey(TaskBranch, models.CASCADE, related_name="files")
    path = models.TextField()
    old_path = models.TextField(blank=True, help_text="Its name before, if it was renamed.")
    status = models.CharField(max_length=10, help_text="added, modified, removed or renamed")
    added = models.PositiveIntegerField()
    removed = models.PositiveIntegerField()
    is_binary = models.BooleanField()
    is_protected = models.BooleanField()
    version = models.CharField(max_length=80, help_text="Its new mode and the id of its new content.")
    patch = models.TextField(blank=True, help_text="Its hunks, after any line about its mode.")
    is_cut = models.BooleanField(help_text="The patch is only the start of the change.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.path
