from django.db import models


class Status(models.TextChoices):
    BACKLOG = "backlog"
    TODO = "todo", "To do"
    IN_PROGRESS = "in_progress", "In progress"
    IN_REVIEW = "in_review", "In review"
    BLOCKED = "blocked"
    DONE = "done"
    CANCELLED = "cancelled"


CLOSED = (Status.DONE, Status.CANCELLED)
OPEN = tuple(status for status in Status if status not in CLOSED)


class Priority(models.TextChoices):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Party(models.TextChoices):
    """Who an open task waits on."""

    AGENT = "agent"
    USER = "user"
    BOARD = "board"
    TASKS = "tasks"
    SYSTEM = "system"


class WaitReason(models.TextChoices):
    BACKLOG = "backlog", "To be assigned"
    WORK = "work", "To be worked on"
    TASKS = "tasks", "For other tasks"
    BLOCKED = "blocked", "Blocked"
    REVIEW = "review", "For review"
    STALLED = "stalled", "Stalled"
    CHECKS = "checks", "For its check"
    LANDING = "landing", "To land"


class Delivery(models.TextChoices):
    """Where the code of a task with a repository is: the gate that it is at, and then where it ended."""

    CHECKS = "checks", "Being checked"
    REVIEW = "review", "In review"
    LANDING = "landing", "Landing"
    UNCHANGED = "unchanged", "No code changed"
    ON_BRANCH = "on_branch", "On its branch"
    LANDED = "landed", "Landed"


# At these gates the server acts next, and nobody can approve the task.
SERVER_GATES = (Delivery.CHECKS, Delivery.LANDING)


# With these reasons, a task waits on someone other than its assignee, and moves up the chain of command.
ESCALATED = (WaitReason.BLOCKED, WaitReason.REVIEW, WaitReason.STALLED)
# Tasks that are escalated to the Board. Backlog tasks also wait on the Board, but send no notices.
WITH_BOARD = models.Q(waiting_reason__in=ESCALATED, waiting_agent=None)


STOPPABLE = (Status.TODO, Status.IN_PROGRESS, Status.BLOCKED)


NEXT_STATUSES: dict[str, tuple[Status, ...]] = {
    Status.BACKLOG: (Status.TODO, Status.CANCELLED),
    Status.TODO: (Status.IN_PROGRESS, Status.BACKLOG, Status.BLOCKED, Status.CANCELLED),
    Status.IN_PROGRESS: (Status.IN_REVIEW, Status.DONE, Status.BLOCKED, Status.TODO, Status.CANCELLED),
    Status.IN_REVIEW: (Status.DONE, Status.TODO, Status.CANCELLED),
    Status.BLOCKED: (Status.IN_PROGRESS, Status.TODO, Status.BACKLOG, Status.CANCELLED),
    Status.DONE: (Status.TODO,),
    Status.CANCELLED: (Status.TODO,),
}
