from tasks.models.choices import CLOSED, ESCALATED, OPEN, Party, Priority, Status, WaitReason
from tasks.models.task import Dependency, Task, TaskWords
from tasks.models.thread import Comment, Mention

__all__ = [
    "CLOSED",
    "ESCALATED",
    "OPEN",
    "Comment",
    "Dependency",
    "Mention",
    "Party",
    "Priority",
    "Status",
    "Task",
    "TaskWords",
    "WaitReason",
]
