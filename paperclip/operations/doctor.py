"""`paperclip doctor`: try each part, and say what happened. It repairs and migrates nothing."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Literal

from paperclip.stack import environment
from paperclip.stack.datadir import DataDir
from paperclip.stack.errors import StackError

Level = Literal["ok", "warning", "error", "skipped"]
Findings = Iterator[tuple[Level, str]]


@dataclass(frozen=True)
class Patient:
    data: DataDir
    # By name: why an embedded service did not start.
    failed_services: dict[str, Exception]
    # With embedded services and no role running here, a silent web server or worker is no fault.
    should_be_running: bool

    def require(self, service: str) -> None:
        if error := self.failed_services.get(service):
            raise error


@dataclass(frozen=True)
class Check:
    name: str
    # It yields what it found. Whatever it raises is shown as its error.
    attempt: Callable[[Patient], Findings]
    needs: tuple[str, ...] = ()


def admit(stack: ExitStack, *, demo: bool) -> Patient:
    """Like `environment.instance`, but a service that will not start is a finding."""
    data = environment.open_data_dir(demo=demo)
    environment.follow_server(data)
    services, failed = environment.services_to_embed(data), dict[str, Exception]()
    for service in services:
        try:
            stack.enter_context(service.use())
        except (StackError, OSError) as error:
            failed[service.name] = error
    environment.complete(data, services)
    is_elsewhere = not environment.uses_embedded_database(data)
    return Patient(data, failed, is_elsewhere or environment.is_running(data) or environment.has_lone_roles(data))


def attempt(check: Check, patient: Patient) -> Findings:
    try:
        yield from check.attempt(patient)
    except Exception as error:
        yield "error", str(error) if isinstance(error, StackError) else f"{type(error).__name__}: {error}"


def examine(patient: Patient, checks: list[Check]) -> Iterator[tuple[str, Level, str]]:
    unproven: set[str] = set()
    for check in checks:
        if lacking := [name for name in check.needs if name in unproven]:
            unproven.add(check.name)
            yield check.name, "skipped", f"It needs: {', '.join(lacking)}."
            continue
        for level, message in attempt(check, patient):
            if level in ("error", "skipped"):
                unproven.add(check.name)
            yield check.name, level, " ".join(message.split())
