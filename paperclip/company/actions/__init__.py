"""The buttons for agents, approvals and members, which the pages and the admin share."""
