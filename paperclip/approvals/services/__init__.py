"""The services that open, change and close approvals and questions."""
