"""Commands that run in the foreground until they are stopped."""

import os
import re

import click

from paperclip.cli import supervisor
from paperclip.lib.queues import QUEUE_NAME, QUEUE_NAME_RULE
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


def set_worker_queues(_context: click.Context, _option: click.Parameter, names: tuple[str, ...]) -> None:
    """Put the queue names in the environment, where the worker, a separate process, reads them."""
    chosen = [name.strip() for name in ",".join(names).split(",") if name.strip()]
    if not all(re.match(QUEUE_NAME, name) for name in chosen):
        raise click.BadParameter(QUEUE_NAME_RULE)
    os.environ["PAPERCLIP_WORKER_QUEUES"] = ",".join(chosen)


queue_option = click.option(
    "--queue",
    metavar="NAME",
    multiple=True,
    envvar="PAPERCLIP_WORKER_QUEUES",
    callback=set_worker_queues,
    expose_value=False,
    help="Also launch the agents that are pinned to this queue. May be repeated.",
)


@click.command()
@host_option
@port_option
@queue_option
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
@queue_option
def worker() -> None:
    """Run only a Celery worker, which launches agents."""
    supervisor.serve_one("worker")


@click.command()
def beat() -> None:
    """Run only Celery beat, the clock behind heartbeats."""
    supervisor.serve_one("beat")
