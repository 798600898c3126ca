"""What a task's page shows besides its brief and its thread."""

from typing import Any

from paperclip.dashboard.requests import for_rows
from tasks.models import Attachment, Task, WorkProduct
from tasks.queries.materials import list_materials, summaries_of
from tasks.services.attachments import SIZE_LIMIT

MAX_APPROVALS = 20


def materials_context(task: Task) -> dict[str, Any]:
    documents = summaries_of(task)
    return {
        "approvals": for_rows(task.approvals.order_by("-id"))[:MAX_APPROVALS],
        "documents": documents,
        "plan": next((document for document in documents if document.key == "plan"), None),
        "attachments": list_materials(Attachment, task),
        "size_limit": SIZE_LIMIT,
        "products": list_materials(WorkProduct, task),
    }
