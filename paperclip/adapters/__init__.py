"""Adapters, each of which runs one kind of agent: a model's CLI, any command, or an HTTP service."""
