"""The forms and buttons of tasks, which the pages and the admin share."""
