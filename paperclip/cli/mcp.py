import os
from urllib.parse import urlsplit

import click


@click.command()
def mcp() -> None:
    """Serve an agent's tools over MCP, on standard input and output.

    Reads PAPERCLIP_API_URL, PAPERCLIP_API_KEY and, optionally, PAPERCLIP_RUN_ID.
    """
    names = ("PAPERCLIP_API_URL", "PAPERCLIP_API_KEY", "PAPERCLIP_RUN_ID")
    url, key, run_id = (os.environ.get(name, "").strip() for name in names)
    if urlsplit(url).scheme not in ("http", "https"):
        raise click.ClickException("Set PAPERCLIP_API_URL to the server's address, such as http://127.0.0.1:3100.")
    if not (key and key.isascii() and key.isprintable()):
        raise click.ClickException("Set PAPERCLIP_API_KEY to an agent's key or a run token.")

    # Imported late: the SDK takes a second to load, and other commands share this command line.
    from paperclip.mcp.server import serve

    serve(url, key, run_id)
