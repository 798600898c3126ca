"""The base classes of the admin, and the admin of the history and of agents' keys."""

from agents.admin import activity, keys

__all__ = ["activity", "keys"]
