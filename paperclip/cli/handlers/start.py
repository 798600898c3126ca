"""The steps of a start that need the models."""

from agents.services.credentials import create_sign_in_link, ensure_owner
from paperclip.cli import handlers
from paperclip.sandbox import support
from paperclip.stack.processes import print_status


def run_steps(steps: list[str]) -> None:
    owner = ensure_owner()
    if "sandbox" in steps:
        for level, message in support.examine():
            print_status(message, "INFO" if level == "ok" else level.upper())
            if level == "error" and "seed" in steps:
                print_status("The demo's own scripted agents run all the same.")
    if "seed" in steps:
        print_status(handlers.demo.prepare_demo())
    if "link" in steps:
        print(create_sign_in_link(owner))
