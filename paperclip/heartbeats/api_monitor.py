"""Checks from a worker that the API answers and that there is a sandbox, so that no agent is launched in vain."""

import logging
import math
import threading
import time
from contextlib import suppress

import httpx
from django.conf import settings
from redis import RedisError

from paperclip.heartbeats.worker_queues import mark_queues_served
from paperclip.lib.jobs import shutting_down
from paperclip.sandbox.support import launch_refusal

logger = logging.getLogger(__name__)
LOG_EVERY_SEC = 30


class ApiMonitor:
    """Tracks whether agents on this machine can use the API. Until a worker starts it, it assumes that they can."""

    def __init__(self) -> None:
        self.client: httpx.Client | None = None
        self.is_down = self.has_answered = False
        self.last_outage = -math.inf
        # Admission reads this, because finding it out connects to the services, and admission holds a lock.
        self.launch_refusal = ""

    def check_sandbox(self) -> None:
        before, self.launch_refusal = self.launch_refusal, launch_refusal()
        if self.launch_refusal and self.has_answered and not before:
            logger.error("%s", self.launch_refusal)

    def start(self) -> None:
        # TLS is not verified. This sends no credential, and agents may trust a certificate authority that we do not.
        self.client = httpx.Client(timeout=5, trust_env=False, verify=False, headers={"Connection": "close"})
        self.is_down = True

    def check(self) -> None:
        if self.client is None:
            return
        try:
            reply = self.client.get(f"{settings.API_URL}/api/health")
            # The reply is also 503 when only Redis is down, but agents do not need Redis.
            self.is_down = reply.is_server_error and not reply.json()["checks"]["database"]
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            self.is_down = True
        if not self.is_down:
            self.has_answered = True
        elif self.has_answered:
            self.last_outage = time.monotonic()


api_monitor = ApiMonitor()


def monitor_api() -> None:
    """Until the worker stops, mark its queues as served whenever agents here can reach the API."""
    logged_at = time.monotonic()
    while not shutting_down.is_set():
        api_monitor.check_sandbox()
        api_monitor.check()
        if not api_monitor.is_down:
            logged_at = time.monotonic()
            with suppress(RedisError):
                mark_queues_served(api_monitor.launch_refusal)
        elif time.monotonic() - logged_at > LOG_EVERY_SEC:
            logged_at = time.monotonic()
            logger.error("No agent is launched here until %s (PAPERCLIP_API_URL) answers.", settings.API_URL)
        shutting_down.wait(0.25 if api_monitor.is_down else 1)


def start_api_monitor() -> None:
    api_monitor.start()
    threading.Thread(target=monitor_api, name="api-monitor", daemon=True).start()
