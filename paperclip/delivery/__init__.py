"""What workers do for a finished task with a repository: collect it, check it, and land it."""
