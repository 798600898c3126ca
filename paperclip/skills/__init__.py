"""Skills, which are instructions and files for one kind of work that the Board gives to agents."""
