"""Approvals and questions, which are the requests that only the Board can decide."""
