from paperclip.company.admin import agents, approvals, companies, goals, members, projects

__all__ = ["agents", "approvals", "companies", "goals", "members", "projects"]
