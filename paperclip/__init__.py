"""Paperclip, a control plane for AI agents: the Django project, and all that builds on agents, goals and tasks."""
