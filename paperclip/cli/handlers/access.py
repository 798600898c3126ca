"""Credentials of the instance's owner."""

import click
from django.core.exceptions import ValidationError

from agents.models import BoardToken
from agents.services.credentials import create_board_token, create_sign_in_link, ensure_owner


def new_token(name: str) -> str:
    try:
        BoardToken._meta.get_field("name").clean(name, None)
    except ValidationError as error:
        raise click.BadParameter(error.messages[0], param_hint="--name") from error
    return create_board_token(ensure_owner(), name)[1]


def new_sign_in_link() -> str:
    return create_sign_in_link(ensure_owner())
