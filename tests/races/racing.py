"""Calls made at the same instant, each on a thread and a database connection of its own."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from tests.world import Api

PATIENCE_SEC = 30


class Track:
    """Threads that keep their connections from one race to the next."""

    def __init__(self):
        self.pool = ThreadPoolExecutor(max_workers=64)
        self.connections = set()

    def race(self, *calls):
        """What each call returned. An exception, or a reply of 500 or more, fails the test."""
        start = threading.Barrier(len(calls), timeout=PATIENCE_SEC)

        def run(call):
            with connection.cursor() as cursor:
                cursor.execute(f"SET lock_timeout = '{PATIENCE_SEC}s'")
            self.connections.add(connection.connection)
            start.wait()
            return call()

        results = [future.result() for future in [self.pool.submit(run, call) for call in calls]]
        for result in results:
            assert getattr(result, "status_code", 200) < 500, result.content  # a deadlock would be a 503
        return results

    def close(self):
        self.pool.shutdown()
        for opened in self.connections:
            opened.close()


def twin(caller):
    """The same caller, for another thread: a test client is not to be shared."""
    return Api(caller.token, caller.company, caller.run)


def statuses(replies):
    return sorted(reply.status_code for reply in replies)
