"""Looking after an instance: backups, expiry of logs, diagnosis and metrics."""
