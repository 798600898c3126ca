"""The endpoints for companies, agents, goals, projects, budgets, reported costs and decisions."""
