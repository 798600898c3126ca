from paperclip.admin import people, runs, staff

__all__ = ["people", "runs", "staff"]
