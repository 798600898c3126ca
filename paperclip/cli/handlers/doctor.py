"""`paperclip doctor`: try each part, and say what happened. It repairs and migrates nothing."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Literal

import click
from django.conf import settings

from paperclip.cli import handlers
from paperclip.lib import disk
from paperclip.stack import environment, logs, startup
from paperclip.stack.datadir import DataDir
from paperclip.stack.errors import StackError

Level = Literal["ok", "warning", "error", "skipped"]
Findings = Iterator[tuple[Level, str]]
COLOURS = {"ok": "green", "warning": "yellow", "error": "red", "skipped": None}
LOW_DISK = 2**30


@dataclass(frozen=True)
class DoctorContext:
    data: DataDir
    # The error of each embedded service that did not start, by the service's name.
    failed_services: dict[str, Exception]
    # False if the database is embedded and no role runs here. A web server or worker that does not answer is then not
    # an error.
    should_be_running: bool

    def require(self, service: str) -> None:
        if error := self.failed_services.get(service):
            raise error


@dataclass(frozen=True)
class Check:
    name: str
    # This function yields its findings. Any exception that it raises is shown as the check's error.
    attempt: Callable[[DoctorContext], Findings]
    needs: tuple[str, ...] = ()


def start_services(stack: ExitStack, *, demo: bool) -> DoctorContext:
    """Like `environment.instance`, but a service that will not start is a finding."""
    data = environment.open_data_dir(demo=demo)
    environment.adopt_server_settings(data)
    services, failed = environment.services_to_embed(data), dict[str, Exception]()
    for service in services:
        try:
            stack.enter_context(service.use())
        except (StackError, OSError) as error:
            failed[service.name] = error
    environment.fill_in_defaults(data, services)
    is_elsewhere = not environment.uses_embedded_database(data)
    return DoctorContext(
        data, failed, is_elsewhere or environment.is_running(data) or environment.has_standalone_roles(data)
    )


def attempt(check: Check, context: DoctorContext) -> Findings:
    try:
        yield from check.attempt(context)
    except Exception as error:
        yield "error", str(error) if isinstance(error, StackError) else f"{type(error).__name__}: {error}"


def examine(context: DoctorContext, checks: list[Check]) -> Iterator[tuple[str, Level, str]]:
    not_passed: set[str] = set()
    for check in checks:
        if lacking := [name for name in check.needs if name in not_passed]:
            not_passed.add(check.name)
            yield check.name, "skipped", f"It needs: {', '.join(lacking)}."
            continue
        for level, message in attempt(check, context):
            if level in ("error", "skipped"):
                not_passed.add(check.name)
            yield check.name, level, " ".join(message.split())


def configuration(context: DoctorContext) -> Findings:
    startup.load_settings()
    yield "ok", f"The data directory is {context.data.path}."
    if settings.DEBUG:
        yield "warning", "PAPERCLIP_DEBUG is on, so error pages show the server's internals."


def disk_space(context: DoctorContext) -> Findings:
    with tempfile.TemporaryFile(dir=context.data.run) as file:
        file.write(bytes(4096))
        file.flush()
        os.fsync(file.fileno())
    free = disk.free_bytes(context.data.path)
    yield "error" if free < disk.FULL_BELOW else "warning" if free < LOW_DISK else "ok", f"{free // 2**20:,} MB free."


def examine_all(context: DoctorContext) -> Iterator[tuple[str, Level, str]]:
    first = list(examine(context, [Check("settings", configuration), Check("disk", disk_space)]))
    yield from first
    if any(name == "settings" and level == "error" for name, level, _ in first):
        yield "the rest", "skipped", "It needs: settings."
    else:
        yield from examine(context, handlers.doctor_checks.CHECKS)


def report(*, demo: bool) -> bool:
    """Prints each finding as it comes. Returns whether there was no error."""
    has_failed = False
    with ExitStack() as stack:
        for name, level, message in examine_all(start_services(stack, demo=demo)):
            click.echo(f"{click.style(f'{level:8}', fg=COLOURS[level])}{name:12}{logs.scrub(message)}")
            has_failed |= level == "error"
    return not has_failed
