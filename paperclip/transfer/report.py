"""What an import made, and everything that it left out or changed."""

from collections import Counter
from dataclasses import dataclass, field

from agents.models import Company

NAMED = 8


@dataclass(frozen=True)
class Note:
    message: str
    subjects: list[str]

    @property
    def some_subjects(self) -> str:
        more = len(self.subjects) - NAMED
        return ", ".join(self.subjects[:NAMED]) + (f" and {more:,} more" if more > 0 else "")

    def __str__(self) -> str:
        return f"{self.some_subjects}: {self.message}"


class Notes:
    """Keeps each message once, with all the subjects that it applies to."""

    def __init__(self) -> None:
        self.subjects: dict[str, dict[str, None]] = {}

    def add(self, subject: str, message: str) -> None:
        self.subjects.setdefault(message, {})[subject] = None

    def all(self) -> list[Note]:
        return [Note(message, list(subjects)) for message, subjects in self.subjects.items()]


@dataclass
class Report:
    company: Company
    is_preview: bool
    counts: Counter[str] = field(default_factory=Counter)  # by singular noun
    notes: Notes = field(default_factory=Notes)

    @property
    def summary(self) -> str:
        counted = [f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in self.counts.items() if count]
        return ", ".join(counted) or "nothing"
