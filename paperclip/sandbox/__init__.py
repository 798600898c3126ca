"""Isolates the processes of launched agents from the server, and makes sure that they end with their runs."""
