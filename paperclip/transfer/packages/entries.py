"""A package as entries: one for each agent, task and so on, with its front matter and .paperclip.yaml merged."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from paperclip.lib.text import slug
from paperclip.transfer.packages.files import (
    COMPANY_FILE,
    MB,
    TEXT_LIMIT,
    Members,
    broken_package,
    folders_above,
    safe_path,
    too_large,
)
from paperclip.transfer.packages.parsing import read_page, read_yaml

T = TypeVar("T")
SETTINGS_FILES = (".paperclip.yaml", ".paperclip.yml")
SCHEMA_VERSION = 7
KINDS = {"AGENTS.md": "agent", "TEAM.md": "team", "PROJECT.md": "project", "TASK.md": "task", "SKILL.md": "skill"}


def is_empty(value: Any) -> bool:
    return value is None or value in ("", [], {})


def present(values: dict[str, Any], names: Iterable[str] | None = None) -> dict[str, Any]:
    """Return the values that are not empty. If `names` is given, only those keys are considered."""
    return {name: values[name] for name in names or values if not is_empty(values[name])}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if is_empty(value) else [value]


@dataclass(eq=False)
class Entry:
    """One item of a package. Reading a value removes it, so the values that remain were not imported."""

    kind: str
    slug: str
    values: dict[str, Any]
    path: str = ""
    body: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.slug}".strip()

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    def take(self, *names: str) -> Any:
        """Remove all these keys, and return the first value that is not empty."""
        found = [self.values.pop(name, None) for name in names]
        return next((value for value in found if not is_empty(value)), None)

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: self.values.pop(name) for name in names if name in self.values}

    def text(self, *names: str) -> str:
        value = self.take(*names)
        if isinstance(value, dict | list):
            raise broken_package(f"“{names[0]}” of {self} must be text.")
        return "" if value is None else str(value).strip()

    def items(self, name: str) -> list[Any]:
        return [item for item in as_list(self.take(name)) if not is_empty(item)]

    def mapping(self, name: str) -> dict[str, Any]:
        value = self.take(name) or {}
        if not isinstance(value, dict):
            raise broken_package(f"“{name}” of {self} must hold “key: value” lines.")
        return dict(value)

    def inner(self, values: dict[str, Any]) -> "Entry":
        return Entry(self.kind, self.slug, dict(values), self.path)

    def part(self, name: str) -> "Entry":
        return self.inner(self.mapping(name))

    def parts(self, name: str, *, short_for: str) -> list["Entry"]:
        """The items of a list. Bare text stands for the key `short_for`."""
        return [self.inner(item if isinstance(item, dict) else {short_for: item}) for item in self.items(name)]


class Package:
    def __init__(self, members: Members) -> None:
        self.members, self.unread, self.text_size = members, set(members), 0
        self.below: dict[str, list[str]] = defaultdict(list)
        for path in members:
            for folder in folders_above(path):
                self.below[folder].append(path)
        settings_file = next((name for name in SETTINGS_FILES if name in members), None)
        values = read_yaml(settings_file, self.text(settings_file)) if settings_file else {}
        self.settings = Entry("", ".paperclip.yaml", values)
        self.settings.pick("schema", "blobs")
        version = self.settings.take("schemaVersion")
        if isinstance(version, int) and version > SCHEMA_VERSION:
            raise broken_package(
                f"The package has schemaVersion {version}. This Paperclip reads up to {SCHEMA_VERSION}."
            )
        front, body = read_page(COMPANY_FILE, self.text(COMPANY_FILE))
        self.company = Entry("company", "", front | self.settings.mapping("company"), COMPANY_FILE, body)
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        self.orphans: list[str] = []  # settings for something that has no file
        self.read_entries()

    def content(self, path: str) -> bytes:
        self.unread.discard(path)
        return self.members[path].read()

    def reserve(self, path: str) -> None:
        """Count a file that will be held in memory against TEXT_LIMIT."""
        self.text_size += self.members[path].size
        if self.text_size > TEXT_LIMIT:
            raise too_large(f"{TEXT_LIMIT // MB} MB of text and skills, and {path} takes it past that")

    def text(self, path: str) -> str:
        self.reserve(path)
        try:
            text = self.content(path).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise broken_package(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        if "\0" in text:
            raise broken_package(f"{path} is not text: it holds the NUL character.")
        return text.replace("\r\n", "\n")

    def kind_of(self, path: str) -> str | None:
        """Whatever lies in a skill's folder belongs to the skill, even an AGENTS.md."""
        kind = KINDS.get(posixpath.basename(path))
        in_skill = any(f"{folder}/SKILL.md" in self.members for folder in folders_above(path))
        return kind if "/" in path and (kind == "skill" or not in_skill) else None

    def read_entries(self) -> None:
        sections = {kind: self.settings.part(f"{kind}s") for kind in ("agent", "project", "task", "routine")}
        for path in self.members:
            if kind := self.kind_of(path):
                front, body = read_page(path, self.text(path))
                key = str(front.pop("slug", None) or posixpath.basename(posixpath.dirname(path)))
                front.pop("kind", None), front.pop("schema", None)
                recurs = front.pop("recurring", False) is True or "schedule" in front
                if kind == "task" and (recurs or key in sections["routine"].values):
                    kind, front = "routine", front | sections["task"].mapping(key)
                settings = sections[kind].mapping(key) if kind in sections else {}
                self.entries[kind].append(Entry(kind, key, front | settings, path, body))
        self.orphans = [f"{kind} {key}" for kind, section in sections.items() for key in section.values]


class Index(Generic[T]):
    """Finds the entry that another entry refers to: by slug, by name or by the path of its file."""

    def __init__(self, entries: list[Entry]) -> None:
        self.rows: dict[Entry, T] = {}
        self.by_path = {path: entry for entry in entries for path in (entry.path, entry.folder) if path}
        self.by_name: dict[str, list[Entry]] = defaultdict(list)
        self.by_slug: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            self.by_slug[entry.slug].append(entry)
            for name in {entry.slug, *(str(entry.values.get(key) or "") for key in ("name", "key", "identifier"))}:
                self.by_name[slug(name)].append(entry)
        self.by_name.pop("", None)

    def entry(self, ref: Any, asker: Entry) -> Entry | None:
        """Find an entry. If several share a name, such as a `lead` in two teams, return the nearest to `asker`."""
        text = str(ref)
        if "/" in text and "://" not in text:
            path = safe_path(text, asker.folder)
            if found := self.by_path.get(path) or self.by_path.get(text):
                return found
        named = self.by_slug.get(text) or self.by_name.get(slug(text)) or self.by_slug.get(text.rpartition("/")[2], [])
        return max(
            named[:100],
            key=lambda entry: (entry is not asker, len(posixpath.commonpath([entry.path, asker.path]))),
            default=None,
        )

    def row(self, ref: Any, asker: Entry) -> T | None:
        entry = self.entry(ref, asker)
        return self.rows.get(entry) if entry else None


def description_of(entry: Entry) -> str:
    """Join the short description and the body, unless the body already contains the description."""
    summary = entry.text("description")
    return entry.body if summary in entry.body else f"{summary}\n\n{entry.body}".strip()
