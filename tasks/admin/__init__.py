"""The admin of tasks, their materials and labels."""

from tasks.admin import materials, tasks

__all__ = ["materials", "tasks"]
