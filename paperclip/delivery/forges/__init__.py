"""Clients for the services that host repositories and their pull requests. They make no database query."""
