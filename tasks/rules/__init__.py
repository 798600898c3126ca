"""The rules that change a task. They need a locked task, and only `tasks.services` calls them."""
