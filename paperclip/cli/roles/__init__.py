"""The entry points of the processes that the supervisor runs: the web server, the Celery worker and Celery beat."""
