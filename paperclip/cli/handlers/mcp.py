"""The MCP SDK takes a second to load, which no other command should pay."""

from paperclip.mcp.server import main

__all__ = ["main"]
