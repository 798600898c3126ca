"""The result of trying an agent's or a project's settings."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """One line of the result. An error means that runs would fail."""

    code: str
    level: Literal["ok", "warning", "error"]
    message: str


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]

    @property
    def status(self) -> str:
        levels = {finding.level for finding in self.findings}
        return "fail" if "error" in levels else "warn" if "warning" in levels else "pass"
