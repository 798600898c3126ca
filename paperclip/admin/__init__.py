from paperclip.admin import costs, people, runs, staff

__all__ = ["costs", "people", "runs", "staff"]
