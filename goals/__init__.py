"""The goal tree and projects, which say what tasks are for."""
