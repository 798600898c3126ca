"""Sends notices and daily digests to the Board's channels, and task events to webhooks."""
