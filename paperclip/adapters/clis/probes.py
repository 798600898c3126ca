"""Ways to test a CLI's setup that spend no tokens."""

import json
import sys
from dataclasses import dataclass

from paperclip.adapters.clis import request_status
from paperclip.adapters.clis.reader import storable
from paperclip.adapters.clis.setup import Setup
from paperclip.lib.findings import Finding
from paperclip.sandbox.access import Access
from paperclip.sandbox.commands import Result, run_command
from paperclip.sandbox.process_tree import Command

COMMAND_TIMEOUT_SEC = 30
OUTPUT_LIMIT = 2000
CLOUD_UNTESTED = Finding("key_untested", "warning", "Only a run shows whether the cloud accepts its credentials.")


def output_of(result: Result) -> str:
    return storable(f"{result.problem} {result.output[-OUTPUT_LIMIT:]}".strip())


def login_finding(is_there: bool, remedy: str) -> Finding:
    if is_there:
        return Finding("login", "ok", "The CLI has credentials of its own. Only a run shows whether they are accepted.")
    return Finding("login_missing", "error", f"It has neither a login nor an API key. {remedy}")


@dataclass(frozen=True)
class Probe(Setup):
    """Runs commands with the variables and the sandbox that a run would have."""

    program: str
    access: Access

    def run(self, *words: str, **variables: str) -> Result:
        command = Command(list(words), self.box.directory, self.env | variables, self.access)
        return run_command(command, timeout_sec=COMMAND_TIMEOUT_SEC)

    def succeeds(self, *command: str) -> tuple[bool, str]:
        """Run a command. Return whether it succeeded, and the end of its output or the reason why it did not run."""
        return (result := self.run(*command)).succeeded, output_of(result)

    def shell(self) -> Finding:
        worked, output = self.succeeds("/bin/sh", "-c", 'exec "$(command -v bash || echo sh)" -c \'test -w "$PWD"\'')
        if worked:
            return Finding("shell", "ok", f"A shell starts, and may write in {self.box.directory}.")
        return Finding("shell_broken", "error", f"No shell can start and write in {self.box.directory}. {output}")

    def version(self, label: str) -> Finding:
        worked, output = self.succeeds(self.program, "--version")
        if worked:
            return Finding("command", "ok", f"{label} is at {self.program}: {output.rpartition(chr(10))[2]}")
        return Finding("command_broken", "error", f"`{self.program} --version` failed. {output}")

    def login_status(self, arguments: list[str], remedy: str) -> Finding:
        return login_finding(self.succeeds(self.program, *arguments)[0], remedy)

    def bearer_key(self, variable: str | None, base: str) -> Finding:
        headers = {"Authorization": f"Bearer {self.env[variable]}"} if variable else {}
        return self.key(variable, base, "/models", headers)

    def key(self, variable: str | None, base: str, path: str, headers: dict[str, str], refusal: int = 401) -> Finding:
        """Test a key by asking for the list of models, which is free."""
        base = base.rstrip("/")
        request = {request_status.REQUEST_VARIABLE: json.dumps({"url": base + path, "headers": headers})}
        result = self.run(sys.executable, "-I", request_status.__file__, **request)
        reply = json.loads(result.stdout) if result.succeeded else {"error": output_of(result)}
        if reply.get("is_malformed"):
            return Finding("key_refused", "error", f"{variable} holds characters that no key has. Enter it again.")
        if not (status := reply.get("status")):
            return Finding("provider_unreachable", "error", f"{base} cannot be reached: {reply['error']}")
        if status == 200:
            return Finding(
                "key", "ok", f"{base} accepts {f'the key in {variable}' if variable else 'calls with no key'}."
            )
        if status in (401, refusal):
            lack = f"refuses the key in {variable}" if variable else "wants a key, and the agent's environment has none"
            return Finding("key_refused", "error", f"{base} {lack}.")
        return Finding("key_untested", "warning", f"{base}{path} answered {status}. Check the address and the key.")
