"""The endpoints for tasks, which the API calls issues, and for their comments, materials and history."""
