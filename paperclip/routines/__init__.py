"""Routines, which create a task on a schedule, from a webhook or on demand."""
