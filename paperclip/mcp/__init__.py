"""`paperclip mcp`: the agent API as MCP tools. It is a client of the HTTP API and imports no Django."""
