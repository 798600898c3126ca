"""The `paperclip` command."""

from typing import Any

import click

from paperclip.stack.name_clashes import exit_on_name_clash

# This must come before the imports below, which would run the other distribution's code.
exit_on_name_clash()

from paperclip.cli import access, maintenance, mcp, serve, transfer
from paperclip.lib.disk import is_out_of_space
from paperclip.stack.errors import StackError


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StackError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if not is_out_of_space(error):
                raise
            raise click.ClickException("The disk is full; free some space and try again.") from error


@click.group(
    "paperclip",
    cls=Commands,
    commands=[
        serve.up,
        serve.demo,
        serve.web,
        serve.worker,
        serve.beat,
        access.token,
        access.login,
        mcp.mcp,
        maintenance.backup,
        maintenance.restore,
        maintenance.doctor,
        transfer.import_,
        transfer.export,
    ],
)
@click.version_option(package_name="paperclip-control-plane")
def main() -> None:
    """A control plane for teams of AI agents. Start with `paperclip demo` or `paperclip up`."""
