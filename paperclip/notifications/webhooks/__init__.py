"""Webhooks, which are channels that receive signed task events instead of notices."""
