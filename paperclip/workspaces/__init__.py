"""Where an agent works: its own directory, its project's directory, or a git clone for one task."""
