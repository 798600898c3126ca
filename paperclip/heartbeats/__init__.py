"""Decides when each agent runs, executes the run, and settles it when it ends."""
