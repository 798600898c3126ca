"""Ways to test a CLI's setup that spend no tokens."""

import contextlib
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from paperclip.adapters.clis.reader import storable
from paperclip.lib.findings import Finding
from paperclip.sandbox.watchdog import signal_group

COMMAND_TIMEOUT_SEC, REQUEST_TIMEOUT_SEC = 30, 10
OUTPUT_LIMIT = 2000
UNSANDBOXED = Finding("sandbox_missing", "warning", "Its shell has no sandbox, and all of Paperclip's user's rights.")


def login_finding(is_there: bool, remedy: str) -> Finding:
    if is_there:
        return Finding("login", "ok", "The CLI has credentials of its own. Only a run shows whether they are accepted.")
    return Finding("login_missing", "error", f"It has neither a login nor an API key. {remedy}")


@dataclass(frozen=True)
class Probe:
    program: str
    config: dict[str, Any]
    env: dict[str, str]
    cwd: Path

    def succeeds(self, *command: str) -> tuple[bool, str]:
        """Run a command. Return whether it succeeded, and the start of its output or the reason why it did not run."""
        try:
            process = subprocess.Popen(
                command,
                env=self.env,
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=0,
            )
        except OSError as error:
            return False, str(error)
        with process:
            assert process.stdout is not None
            # A command that fills its output pipe blocks, and so it times out too.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(COMMAND_TIMEOUT_SEC)
            in_time = process.returncode is not None
            signal_group(process.pid, signal.SIGKILL)
            os.set_blocking(process.stdout.fileno(), False)
            output = storable((process.stdout.read(OUTPUT_LIMIT) or b"").decode(errors="replace").strip())
        return process.returncode == 0, output if in_time else f"It did not end within {COMMAND_TIMEOUT_SEC} seconds."

    def version(self, label: str) -> Finding:
        worked, output = self.succeeds(self.program, "--version")
        if worked:
            return Finding("command", "ok", f"{label} is at {self.program}: {output.rpartition(chr(10))[2]}")
        return Finding("command_broken", "error", f"`{self.program} --version` failed. {output}")

    def login(self, arguments: list[str], remedy: str) -> Finding:
        return login_finding(self.succeeds(self.program, *arguments)[0], remedy)

    def bearer_key(self, variable: str | None, base: str) -> Finding:
        headers = {"Authorization": f"Bearer {self.env[variable]}"} if variable else {}
        return self.key(variable, base, "/models", headers)

    def key(self, variable: str | None, base: str, path: str, headers: dict[str, str], refusal: int = 401) -> Finding:
        """Test a key by asking for the list of models, which is free."""
        base = base.rstrip("/")
        # The request uses the agent's proxy, as the agent's runs do, and never the server's.
        proxy = self.env.get("HTTPS_PROXY") if base.startswith("https:") else None
        try:
            with (
                httpx.Client(transport=httpx.HTTPTransport(proxy=proxy), timeout=REQUEST_TIMEOUT_SEC) as client,
                client.stream("GET", base + path, headers=headers) as reply,
            ):
                status = reply.status_code
        except (httpx.LocalProtocolError, UnicodeError):
            return Finding("key_refused", "error", f"{variable} holds characters that no key has. Enter it again.")
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            return Finding("provider_unreachable", "error", f"{base} cannot be reached: {error}")
        if status == 200:
            return Finding(
                "key", "ok", f"{base} accepts {f'the key in {variable}' if variable else 'calls with no key'}."
            )
        if status in (401, refusal):
            lack = f"refuses the key in {variable}" if variable else "wants a key, and the agent's environment has none"
            return Finding("key_refused", "error", f"{base} {lack}.")
        return Finding("key_untested", "warning", f"{base}{path} answered {status}. Check the address and the key.")
