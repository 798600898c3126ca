"""Tasks, and the goals and projects that they serve: moving a goal moves tasks, so its admin lives here too."""

from tasks.admin import goals, materials, tasks

__all__ = ["goals", "materials", "tasks"]
