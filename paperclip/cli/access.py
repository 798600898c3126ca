"""Commands that print a credential of the owner's, alone on standard output."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from paperclip.stack import environment

if TYPE_CHECKING:
    from django.contrib.auth.models import User

demo_option = click.option("--demo", is_flag=True, help="Speak for the demo's owner.")


@contextmanager
def owner(*, demo: bool) -> Iterator["User"]:
    # Imported late, here and below: `up` shares this command line and must stay free of Django.
    from paperclip.stack.prepare import prepared

    with environment.instance(demo=demo), prepared() as user:
        yield user


@click.command()
@click.option("--name", default="command line", show_default=True, help="What the token is for.")
@demo_option
def token(name: str, demo: bool) -> None:
    """Print a new Board API token."""
    with owner(demo=demo) as user:
        from django.core.exceptions import ValidationError

        from agents.credentials import create_board_token
        from agents.models import BoardToken

        try:
            BoardToken._meta.get_field("name").clean(name, None)
        except ValidationError as error:
            raise click.BadParameter(error.messages[0], param_hint="--name") from error
        click.echo(create_board_token(user, name)[1])


@click.command()
@demo_option
def login(demo: bool) -> None:
    """Print a one-time sign-in link."""
    with owner(demo=demo) as user:
        from agents.credentials import create_sign_in_link

        click.echo(create_sign_in_link(user))
