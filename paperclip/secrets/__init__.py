"""Stores credentials encrypted, gives them to agents, and masks them in what agents write."""
