"""Imports the MCP server only for `paperclip mcp`, because the MCP SDK takes a second to load."""

from paperclip.mcp.server import main

__all__ = ["main"]
