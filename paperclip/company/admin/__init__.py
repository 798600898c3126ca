"""The admin of companies, members, agents, goals, projects and approvals."""

from paperclip.company.admin import agents, approvals, companies, goals, members, projects

__all__ = ["agents", "approvals", "companies", "goals", "members", "projects"]
