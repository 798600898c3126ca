"""What the supervisor does before it starts a role. It is a separate process, so Django's memory is freed.

It prints a sign-in link or, with exit code REFUSED, the reason why Paperclip cannot start.
"""

import sys

from paperclip.cli import handlers
from paperclip.stack import startup
from paperclip.stack.errors import REFUSED, StackError


def main(steps: list[str]) -> int:
    try:
        with startup.migrated():
            handlers.start.run_steps(steps)
    except StackError as error:
        print(error)
        return REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
