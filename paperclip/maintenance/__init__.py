"""Keeps an instance in working order: backups, restores, health checks, metrics and the deletion of old data."""
