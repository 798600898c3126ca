from agents.admin import activity, keys

__all__ = ["activity", "keys"]
