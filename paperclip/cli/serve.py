"""Commands that run in the foreground until they are stopped."""

import click

from paperclip.stack import supervisor
from paperclip.stack.address import Address

host_option = click.option(
    "--host", default=Address.host, show_default=True, help="Address to listen on; 0.0.0.0 for all."
)
port_option = click.option(
    "--port",
    default=Address.port,
    show_default=True,
    type=click.IntRange(1, 65535),
    help="Port to listen on.",
)


@click.command()
@host_option
@port_option
def up(host: str, port: int) -> None:
    """Run all of Paperclip until Ctrl-C."""
    supervisor.serve_all(Address(host, port))


@click.command()
@port_option
def demo(port: int) -> None:
    """Run a sample company, in a data directory of its own."""
    supervisor.serve_all(Address(port=port), demo=True)


@click.command()
@host_option
@port_option
def web(host: str, port: int) -> None:
    """Run only the web server."""
    supervisor.serve_one("web", Address(host, port))


@click.command()
def worker() -> None:
    """Run only a Celery worker, which launches agents."""
    supervisor.serve_one("worker")


@click.command()
def beat() -> None:
    """Run only Celery beat, the clock behind heartbeats."""
    supervisor.serve_one("beat")
