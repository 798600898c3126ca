"""What is being checked, what is queued to land and what has landed, and whether a project's target is sound."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from goals.models import Project
from paperclip.dashboard.rows import TaskPreview
from paperclip.dashboard.viewer import Viewer
from paperclip.lib.text import printable
from tasks.models import Check, CheckStatus, Delivery, Status, Task, TaskBranch
from tasks.models.branches import TASK_BRANCHES

MAX_WAITING, MAX_LANDED = 8, 5


@dataclass
class Pipeline:
    """The waiting tasks are in the order in which workers take them."""

    checks: TaskPreview
    landing: TaskPreview
    landed: TaskPreview


def pipeline_of(viewer: Viewer, tasks: QuerySet[Task]) -> Pipeline:
    def waiting_at(gate: Delivery) -> TaskPreview:
        waiting = tasks.filter(status=Status.IN_REVIEW, delivery=gate).order_by("branch__submitted_at")
        rows = viewer.rows(waiting, MAX_WAITING)
        return TaskPreview(rows, len(rows) if len(rows) < MAX_WAITING else waiting.count())

    landed = tasks.filter(delivery=Delivery.LANDED, branch__company=viewer.company, branch__landed_at__isnull=False)
    newest = viewer.rows(landed.order_by("-branch__landed_at"), MAX_LANDED + 1)
    return Pipeline(
        waiting_at(Delivery.CHECKS), waiting_at(Delivery.LANDING), TaskPreview(newest[:MAX_LANDED], len(newest))
    )


@dataclass
class TargetState:
    """The last that Paperclip knows of the target. With no `check`, that commit was not checked."""

    commit: str
    at: datetime
    check: Check | None
    landing: TaskBranch | None

    @property
    def output(self) -> str:
        """The output of a check that has failed."""
        check = self.check
        return printable(check.output) if check and check.finished_at and not check.has_passed else ""


def target_state(project: Project) -> TargetState | None:
    """A target is checked with each landing, and by itself when a task's check fails."""
    own = project.checks.filter(is_of_target=True).exclude(status=CheckStatus.INTERRUPTED)
    check = own.order_by("-created_at").first()
    landings = TaskBranch.objects.filter(company=project.company_id, task__project=project, landed_at__isnull=False)
    on_target = landings.exclude(target__startswith=TASK_BRANCHES).select_related("task", "latest_check")
    landing = on_target.defer("commits", "task__description").order_by("-landed_at").first()
    if landing and landing.landed_at and not (check and check.created_at > landing.landed_at):
        # Work that a person merged was checked on its branch, which says nothing of the target.
        last = landing.latest_check
        is_known = last is not None and last.is_of_target and not landing.is_waived
        # A waived commit that landed as it was has taken its failure to the target.
        is_known |= last is not None and last.commit == landing.landed_commit and last.status == CheckStatus.FAILED
        return TargetState(landing.landed_commit, landing.landed_at, last if is_known else None, landing)
    return TargetState(check.commit, check.created_at, check, landing) if check else None
