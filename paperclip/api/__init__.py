"""Assembles the API from the endpoints of every app, with its schema and middleware."""
