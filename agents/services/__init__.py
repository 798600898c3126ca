"""Writes that higher layers share: the history, credentials, wakes and stopping an agent."""
