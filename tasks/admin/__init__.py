from tasks.admin import materials, tasks

__all__ = ["materials", "tasks"]
