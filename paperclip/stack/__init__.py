"""What Paperclip needs before Django starts: the data directory, embedded PostgreSQL and Redis, and child processes.

The supervisor and the `embedded_server` processes use little memory, because nothing that they import loads Django.
"""
