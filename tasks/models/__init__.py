"""The models of tasks, their comments, materials, labels and branches."""

from tasks.models.assignment import ASSIGNMENT_FIELDS, Assignment, including
from tasks.models.branches import ChangedFile, Check, CheckStatus, ReviewWish, TaskBranch
from tasks.models.choices import (
    CLOSED,
    ESCALATED,
    NEXT_STATUSES,
    OPEN,
    SERVER_GATES,
    STOPPABLE,
    WITH_BOARD,
    Delivery,
    Party,
    Priority,
    Status,
    WaitReason,
)
from tasks.models.comments import Comment, Mention
from tasks.models.limits import MAX_BLOCKERS, MAX_LABELS, MAX_OFFERED
from tasks.models.materials import Attachment, Document, Label, Revision, WorkProduct
from tasks.models.policy import policy_of, stages
from tasks.models.task import Dependency, Task, TaskWords

__all__ = [
    "ASSIGNMENT_FIELDS",
    "CLOSED",
    "ESCALATED",
    "MAX_BLOCKERS",
    "MAX_LABELS",
    "MAX_OFFERED",
    "NEXT_STATUSES",
    "OPEN",
    "SERVER_GATES",
    "STOPPABLE",
    "WITH_BOARD",
    "Assignment",
    "Attachment",
    "ChangedFile",
    "Check",
    "CheckStatus",
    "Comment",
    "Delivery",
    "Dependency",
    "Document",
    "Label",
    "Mention",
    "Party",
    "Priority",
    "ReviewWish",
    "Revision",
    "Status",
    "Task",
    "TaskBranch",
    "TaskWords",
    "WaitReason",
    "WorkProduct",
    "including",
    "policy_of",
    "stages",
]
