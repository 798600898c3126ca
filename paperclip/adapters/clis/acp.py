"""A client of the Agent Client Protocol, which is JSON-RPC on a CLI's standard input and output.

It opens or resumes a conversation, sends one prompt, and allows each tool call that the CLI asks about.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from typing import IO

from agents.outcome import SUCCESS, Outcome
from paperclip.adapters.clis.reader import Event, Launch, Reader
from paperclip.adapters.clis.session_files import LONGEST_LINE

METHOD_NOT_FOUND = -32601


class AcpReader(Reader):
    """Each request is sent once, so its method also serves as its id."""

    pipe: IO[bytes]

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self.unsent = bytearray()
        self.prompt = ""
        self.is_prompted = self.in_answer = False

    def mcp_servers(self) -> list[Event]:
        raise NotImplementedError

    def on_usage(self, usage: Event) -> None:
        """Handle the tokens that the whole prompt used."""
        raise NotImplementedError

    @contextlib.contextmanager
    def standard_input(self, prompt: str) -> Iterator[IO[bytes]]:
        self.prompt, (reading, writing) = prompt, os.pipe()
        os.set_blocking(writing, False)  # a CLI that does not read must not block the worker
        with open(reading, "rb") as stdin, open(writing, "wb", buffering=0) as self.pipe:
            self.request("initialize", protocolVersion=1, clientCapabilities={})
            yield stdin

    def request(self, method: str, **params: object) -> None:
        self.send(id=method, method=method, params=params)

    def send(self, **message: object) -> None:
        if len(self.unsent) < LONGEST_LINE:
            self.unsent += json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        self.flush()

    def flush(self) -> None:
        if self.unsent and not self.pipe.closed:
            del self.unsent[: self.pipe.write(self.unsent) or 0]

    def check(self) -> Outcome | None:
        self.flush()
        # The CLI would wait for another prompt, and its MCP servers keep it alive even when its input ends.
        return super().check() or (SUCCESS if self.finished else None)

    def on_event(self, event: Event) -> None:
        match event.get("method"):
            case None if "error" in event:
                error = event["error"]
                details = error["data"].get("details", "") if isinstance(error.get("data"), dict) else ""
                self.fail(f"{error['message']} {details}".strip(), error["code"] if error["code"] > 0 else None)
                self.finish()
            case None:
                self.on_reply(event["id"], event["result"])
            case "session/update":
                if self.is_prompted:  # before that, the CLI repeats the conversation that it resumes
                    self.on_update(event["params"]["update"])
            case "session/request_permission":
                allow = next(option for option in event["params"]["options"] if option["kind"] == "allow_once")
                self.send(id=event["id"], result={"outcome": {"outcome": "selected", "optionId": allow["optionId"]}})
            case _:
                self.send(id=event["id"], error={"code": METHOD_NOT_FOUND, "message": "Method not found"})

    def on_reply(self, method: str, result: Event) -> None:
        session_id = self.tally.session_id
        if method == "initialize":
            place = {"cwd": str(self.launch.agenda.cwd), "mcpServers": self.mcp_servers()}
            if session_id:
                self.request("session/load", sessionId=session_id, **place)
            else:
                self.request("session/new", **place)
        elif method == "session/prompt":
            self.finish()
            if result["stopReason"] != "end_turn":
                self.fail(f"It stopped early: {result['stopReason']}.")
            self.on_usage(result["usage"])
        else:
            self.tally.join(session_id or result["sessionId"])
            self.is_prompted = True
            prompt = [{"type": "text", "text": self.prompt}]
            self.request("session/prompt", sessionId=self.tally.session_id, prompt=prompt)

    def on_update(self, update: Event) -> None:
        match update["sessionUpdate"]:
            case "agent_message_chunk":
                self.in_answer = True
                self.say(update["content"]["text"], end="")
            case "tool_call":
                self.end_answer()
                self.call(*self.tool_of(update))
            case "tool_call_update" if update["status"] in ("completed", "failed"):
                self.answered = True
                self.result(content_of(update), failed=update["status"] == "failed")

    def tool_of(self, call: Event) -> tuple[str, object]:
        """Return the name and the arguments to show for a tool call."""
        return call["kind"], call["title"]

    def end_answer(self) -> None:
        if self.in_answer:
            self.say("")
        self.in_answer = False

    def finish(self) -> None:
        self.end_answer()
        self.finished = True
        self.pipe.close()


def content_of(update: Event) -> list[object]:
    return [part.get("content") or part.get("path") for part in update.get("content", [])]
