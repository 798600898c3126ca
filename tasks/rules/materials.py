import uuid

from django.utils import timezone

from agents.actor import Actor
from paperclip.lib.errors import Invalid
from tasks.models import Task
from tasks.models.materials import Material
from tasks.permissions import require_editor, require_reader
from tasks.queries.lookup import lock_task
from tasks.queries.materials import current_materials
from tasks.rules.lifecycle import record_task_activity

MAX_OF_A_KIND = 200


def lock_task_for_materials(actor: Actor, task_id: uuid.UUID, *, readers_may: bool = False) -> Task:
    """Lock a task in order to change its materials, which have no locks of their own."""
    task = lock_task(actor, task_id)
    require_reader(actor, task)
    if not readers_may:
        require_editor(actor, task)
    task.has_materials = True
    task.save_changes()
    return task


def require_room(model: type[Material], task: Task) -> None:
    if current_materials(model, task).count() >= MAX_OF_A_KIND:
        raise Invalid("too_many", f"A task can have at most {MAX_OF_A_KIND} {model._meta.verbose_name_plural}.")


def remove(material: Material, task: Task, actor: Actor) -> None:
    material.removed_at = timezone.now()
    material.save_changes()
    record_task_activity(task, actor, f"{material._meta.model_name}_removed", str(material))
