"""The admin of tasks, their materials, labels and checks."""

from tasks.admin import checks, materials, tasks

__all__ = ["checks", "materials", "tasks"]
