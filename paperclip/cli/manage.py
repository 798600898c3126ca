"""Django's management commands, with the data directory and the embedded services set up first."""

import sys

from django.core.management import execute_from_command_line

from paperclip.stack import environment
from paperclip.stack.errors import StackError


def main() -> None:
    try:
        with environment.instance():
            execute_from_command_line(sys.argv)
    except StackError as error:
        sys.exit(f"Error: {error}")
