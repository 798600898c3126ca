"""Calls to the API, and the run that they belong to."""

import contextlib
import os
import ssl
import threading
import time
from typing import Any

import httpx
from mcp.server.mcpserver.exceptions import ToolError

RUN_TOKEN_PREFIX = "pcp_run_"
KEEP_ALIVE_SEC = 60
# A session left open overnight must not hold its tasks until morning.
IDLE_LIMIT_SEC = 3600
ADVICE = {"empty_inbox": "To write with an empty inbox, ask the Board to make this agent proactive."}


class Refused(ToolError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{message} {ADVICE.get(code, '')}".strip() + f" [{code}]")
        self.code = code


class Session:
    """A session in an existing run. Whoever started that run ends it."""

    def __init__(self, url: str, key: str, run_id: str = "") -> None:
        self.run_id = run_id
        self.http = httpx.Client(
            base_url=url.rstrip("/").removesuffix("/api") + "/api",
            headers={"Authorization": f"Bearer {key}"},
            timeout=30,
            # The key must not reach a proxy that happens to be in the environment.
            trust_env=False,
            # In a sandbox with a network of its own, Paperclip's gateway is the way to the API.
            proxy=os.environ.get("PAPERCLIP_PROXY") or None,
            verify=ssl.create_default_context(),
        )

    def send(self, method: str, path: str, **options: Any) -> Any:
        headers = {"X-Paperclip-Run-Id": self.run_id} if self.run_id else {}
        try:
            reply = self.http.request(method, path, headers=headers, **options)
        except httpx.HTTPError as error:
            raise Refused("unreachable", f"Paperclip did not answer at {self.http.base_url}: {error}") from None
        with contextlib.suppress(ValueError, KeyError, TypeError):
            body = reply.json()
            if reply.is_success:
                return body
            raise Refused(body["code"], body["error"])
        raise Refused("bad_reply", f"{self.http.base_url} answered {reply.status_code}, and not as Paperclip does.")

    def read(self, path: str, /, **query: Any) -> Any:
        return self.send("GET", path, params={name: value for name, value in query.items() if value})

    def write(self, method: str, path: str, body: dict[str, Any]) -> Any:
        return self.send(method, path, json=body)

    def close(self) -> None:
        self.http.close()


class OwnRuns(Session):
    """A session for a long-lived key, which opens its own runs.

    Only a write opens a run, so that reading alone never counts as an idle run.
    """

    def __init__(self, url: str, key: str) -> None:
        super().__init__(url, key)
        self.lock = threading.RLock()  # tools can be called in parallel, and an agent has one run
        self.last_used = time.monotonic()
        self.closed = threading.Event()
        threading.Thread(target=self.keep_alive, daemon=True).start()

    def read(self, path: str, /, **query: Any) -> Any:
        self.last_used = time.monotonic()
        return super().read(path, **query)

    def write(self, method: str, path: str, body: dict[str, Any]) -> Any:
        self.last_used = time.monotonic()
        with self.lock:
            if self.run_id:
                try:
                    return super().write(method, path, body)
                except Refused as refusal:
                    if refusal.code != "run_ended":
                        raise
                    self.run_id = ""
            self.run_id = self.send("POST", "agents/me/heartbeats")["id"]
            return super().write(method, path, body)

    def finish(self, **body: str) -> bool:
        """Finish the open run. Return whether there was one."""
        with self.lock:
            if not self.run_id:
                return False
            try:
                self.send("POST", f"heartbeat-runs/{self.run_id}/finish", json=body)
            except Refused as refusal:
                if refusal.code != "run_ended":
                    raise
            self.run_id = ""
            return True

    def finish_unattended(self, why: str) -> None:
        """Finish the run when there is no model to ask for a comment.

        If the run holds a task that it has not commented on, the run fails, and the failure is noted on the task.
        """
        try:
            self.finish()
        except Refused as refusal:
            if refusal.code == "comment_required":
                with contextlib.suppress(Refused):
                    self.finish(status="failed", error=why)

    def keep_alive(self) -> None:
        while not self.closed.wait(KEEP_ALIVE_SEC):
            with self.lock, contextlib.suppress(Refused):
                if time.monotonic() - self.last_used > IDLE_LIMIT_SEC:
                    self.finish_unattended("Its MCP session was idle for an hour.")
                elif self.run_id:
                    self.send("GET", f"heartbeat-runs/{self.run_id}")

    def close(self) -> None:
        self.closed.set()
        self.finish_unattended("Its MCP session was closed.")
        super().close()


def open_session(url: str, key: str, run_id: str) -> Session:
    return Session(url, key, run_id) if run_id or key.startswith(RUN_TOKEN_PREFIX) else OwnRuns(url, key)
