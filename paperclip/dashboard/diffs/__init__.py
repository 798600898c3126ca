"""A task's diff as HTML."""
