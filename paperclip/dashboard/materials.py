"""What a task's page shows besides its brief and its thread."""

from typing import Any

from paperclip.dashboard.requests import for_rows
from tasks.models import Attachment, Task, WorkProduct
from tasks.queries.materials import listed, summaries_of
from tasks.services.attachments import SIZE_LIMIT

MOST_APPROVALS = 20


def kept_with(task: Task) -> dict[str, Any]:
    documents = summaries_of(task)
    return {
        "approvals": for_rows(task.approvals.order_by("-id"))[:MOST_APPROVALS],
        "documents": documents,
        "plan": next((document for document in documents if document.key == "plan"), None),
        "attachments": listed(Attachment, task),
        "size_limit": SIZE_LIMIT,
        "products": listed(WorkProduct, task),
    }
