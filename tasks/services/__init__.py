"""The entry points that change tasks. They take an `Actor`, lock the task and apply the rules."""
