from paperclip.cli.mcp import mcp

mcp(prog_name="python -m paperclip.mcp")
