"""`paperclip token` and `paperclip login`. Each prints a credential for the owner, and nothing else, on stdout."""

import click

from paperclip.cli import handlers

demo_option = click.option("--demo", is_flag=True, help="Speak for the demo's owner.")


@click.command()
@click.option("--name", default="command line", show_default=True, help="What the token is for.")
@demo_option
def token(name: str, demo: bool) -> None:
    """Print a new Board API token."""
    with handlers.database.opened(demo=demo):
        click.echo(handlers.access.new_token(name))


@click.command()
@demo_option
def login(demo: bool) -> None:
    """Print a one-time sign-in link."""
    with handlers.database.opened(demo=demo):
        click.echo(handlers.access.new_sign_in_link())
