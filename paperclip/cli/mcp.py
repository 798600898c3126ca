import click

from paperclip.cli import handlers


@click.command()
def mcp() -> None:
    """Serve an agent's tools over MCP, on standard input and output.

    Reads PAPERCLIP_API_URL, PAPERCLIP_API_KEY and, optionally, PAPERCLIP_RUN_ID.
    """
    handlers.mcp.main()
