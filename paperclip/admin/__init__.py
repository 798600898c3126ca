from paperclip.admin import companies, costs, people, projects, runs, staff

__all__ = ["companies", "costs", "people", "projects", "runs", "staff"]
