"""Other distributions that install a package with the name of one of ours, overwriting its files."""

import sys
from importlib import metadata

CLASHES = {"openai-agents": "agents", "paperclip": "paperclip"}


def exit_on_name_clash() -> None:
    for distribution, package in CLASHES.items():
        if any(metadata.distributions(name=distribution)):
            sys.exit(
                f"Error: The unrelated distribution `{distribution}` is installed here and also owns the Python "
                f"package `{package}`; install Paperclip in an environment of its own, with pipx or `uv tool`."
            )
