"""The forms of the dashboard's pages for creating, editing and importing."""
