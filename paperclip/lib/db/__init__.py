"""Database helpers: base models, fields, locks, and queries that are compiled once."""
