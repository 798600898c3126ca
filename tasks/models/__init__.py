from tasks.models.choices import CLOSED, ESCALATED, OPEN, WITH_BOARD, Party, Priority, Status, WaitReason
from tasks.models.materials import Attachment, Document, Label, Revision, WorkProduct
from tasks.models.task import Dependency, Task, TaskWords
from tasks.models.thread import Comment, Mention

__all__ = [
    "CLOSED",
    "ESCALATED",
    "OPEN",
    "WITH_BOARD",
    "Attachment",
    "Comment",
    "Dependency",
    "Document",
    "Label",
    "Mention",
    "Party",
    "Priority",
    "Revision",
    "Status",
    "Task",
    "TaskWords",
    "WaitReason",
    "WorkProduct",
]
