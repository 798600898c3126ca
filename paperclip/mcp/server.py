import os
import signal
import sys
from importlib import metadata
from urllib.parse import urlsplit

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from paperclip.mcp.session import OwnRuns, Session, open_session
from paperclip.mcp.tools import Tools

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# A launched agent has its instructions in its prompt.
INSTRUCTIONS = (
    "You are an agent in a Paperclip company. Read inbox and take its tasks in order. Call checkout_task before you "
    "work on one. End each with update_task (done, or blocked with what you need) or a comment on where it stands. "
    "Call finish_run when you stop."
)


def build_server(session: Session) -> MCPServer[None]:
    owns_runs, tools = isinstance(session, OwnRuns), Tools(session)
    server: MCPServer[None] = MCPServer(
        "paperclip",
        instructions=INSTRUCTIONS if owns_runs else None,
        version=metadata.version("paperclip-control-plane"),
        log_level="WARNING",
    )
    for name in (*Tools.READING, *Tools.WRITING, *["finish_run"] * owns_runs):
        tool = getattr(tools, name)
        server.add_tool(
            tool,
            description=" ".join(tool.__doc__.split()),
            annotations=ToolAnnotations(read_only_hint=name in Tools.READING, open_world_hint=False),
            structured_output=False,  # structured output would send every reply twice
        )
    return server


def serve(url: str, key: str, run_id: str) -> None:
    """Serve until the client closes our input or sends a signal."""
    session = open_session(url, key, run_id)

    def close() -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        session.close()

    def stop(*_: object) -> None:
        close()
        os._exit(0)  # an ordinary exit would wait for the thread that reads our input

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    try:
        build_server(session).run()
    finally:
        close()


def main() -> None:
    names = ("PAPERCLIP_API_URL", "PAPERCLIP_API_KEY", "PAPERCLIP_RUN_ID")
    url, key, run_id = (os.environ.get(name, "").strip() for name in names)
    if urlsplit(url).scheme not in ("http", "https"):
        sys.exit("Error: Set PAPERCLIP_API_URL to the server's address, such as http://127.0.0.1:3100.")
    if not (key and key.isascii() and key.isprintable()):
        sys.exit("Error: Set PAPERCLIP_API_KEY to an agent's key or a run token.")

    serve(url, key, run_id)
