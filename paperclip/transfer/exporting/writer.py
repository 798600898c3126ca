"""Masks the company's secrets in each file of an export, and passes the file to a sink as soon as it is made."""

import io
import re
import uuid
from collections import Counter
from collections.abc import Callable
from typing import IO, Any

import orjson
from django.core.files.storage import default_storage

from agents.models import Company
from paperclip.lib.errors import Invalid
from paperclip.lib.front_matter import write_page, write_yaml
from paperclip.lib.progress import Progress
from paperclip.lib.rest.json import dumps
from paperclip.secrets.encryption import Unreadable, unseal
from paperclip.secrets.entries import entries
from paperclip.secrets.masking import Mask
from paperclip.secrets.models import SecretVersion
from paperclip.secrets.parsers import masked
from paperclip.transfer.packages.entries import SETTINGS_FILES
from paperclip.transfer.packages.files import MAX_FILES, PACKAGE_LIMIT, TEXT_LIMIT
from paperclip.transfer.packages.parsing import MAX_VALUES, count_values
from paperclip.transfer.report import Notes

Values = dict[str, Any]
# A sink is called with each file's path, content and size.
Sink = Callable[[str, IO[bytes], int], None]
# By part: the slug, name and path of each entry.
Manifest = dict[str, list[Values]]
IMPORT_LIMITS = {"files": MAX_FILES, "bytes": PACKAGE_LIMIT, "text": TEXT_LIMIT, "values": MAX_VALUES}
MASKED = "A secret's value was taken out of this file."
# A variable with such a name holds a credential, even if it was not stored as a secret.
CREDENTIAL_NAME = re.compile("key|token|secret|passw|auth|credential|cookie", re.IGNORECASE)


def read_stored(name: str) -> bytes:
    try:
        with default_storage.open(name) as content:
            return bytes(content.read())
    except OSError as error:
        raise Invalid("file_unreadable", f"The attachment stored as {name} cannot be read: {error}") from None


def mask_of(company: Company) -> Mask:
    stored = SecretVersion.objects.filter(secret__company=company).values_list("value", flat=True)
    configs = [
        *company.agents.values_list("adapter_config", flat=True),
        *company.projects.values_list("private_values", flat=True),
    ]
    typed = [
        unseal(entry["value"]) or ""
        for config in configs
        for path, entry in entries(config)
        if entry["type"] == "plain" and CREDENTIAL_NAME.search(path)
    ]
    return Mask([*(value for value in stored if not isinstance(value, Unreadable)), *typed])


class Writer:
    """Writes the files. The settings file grows with the tasks, so it is collected in `spool` and written last."""

    def __init__(self, sink: Sink, spool: IO[bytes], mask: Mask, notes: Notes, manifest: Manifest | None) -> None:
        self.sink, self.spool, self.mask, self.notes, self.manifest = sink, spool, mask, notes, manifest
        self.totals = Counter[str]()
        self.slugs: dict[uuid.UUID | None, str] = {}
        self.blobs: dict[str, str] = {}  # by digest, the name in the storage

    def references(self, ids: dict[str, uuid.UUID | None]) -> Values:
        return {name: self.slugs[row_id] for name, row_id in ids.items() if row_id in self.slugs}

    def clean(self, path: str, value: Any) -> Any:
        """Plain JSON data, without any secret that someone pasted into it."""
        plain = orjson.loads(dumps(value))
        safe = masked(plain, self.mask) if self.mask.spellings else plain
        if safe != plain:
            self.notes.add(path, MASKED)
        return safe

    def put(self, path: str, content: IO[bytes]) -> None:
        size = content.seek(0, io.SEEK_END)
        content.seek(0)
        self.totals.update(files=1, bytes=size, text=0 if path.startswith("blobs/") else size)
        self.sink(path, content, size)

    def write(self, path: str, text: str) -> None:
        self.put(path, io.BytesIO(self.clean(path, text).encode()))

    def write_bytes(self, path: str, content: bytes) -> None:
        """Write a file that may be binary, with secrets masked. `surrogateescape` keeps all other bytes unchanged."""
        text = content.decode(errors="surrogateescape")
        if (safe := self.mask.apply(text)) != text:
            self.notes.add(path, MASKED)
        self.put(path, io.BytesIO(safe.encode(errors="surrogateescape")))

    def write_entry(self, part: str, key: str, path: str, front: Values, body: str) -> None:
        front = self.clean(path, front)
        self.write(path, write_page(front, body))
        self.list_entry(part, key, front["name"], path)

    def list_entry(self, part: str, key: str, name: str, path: str) -> None:
        if self.manifest is not None:
            self.manifest[part].append({"slug": key, "name": name, "path": path})

    def write_settings(self, values: Values, *, continued: bool = False) -> None:
        """Append to the settings file. With `continued`, the one key of `values` extends the file's last section."""
        values = self.clean(SETTINGS_FILES[0], values)
        text = write_yaml(values)
        self.totals["values"] += count_values(values)
        self.spool.write((text.partition("\n")[2] if continued else text).encode())

    def finish(self, progress: Progress) -> None:
        progress("Packing the settings", 0, 0)
        self.put(SETTINGS_FILES[0], self.spool)
        for done, (digest, name) in enumerate(self.blobs.items()):
            progress("Packing attachments", done, len(self.blobs))
            self.put(f"blobs/{digest}", io.BytesIO(read_stored(name)))
        if any(self.totals[measure] > limit for measure, limit in IMPORT_LIMITS.items()):
            self.notes.add("company", "This package is larger than an import accepts. Move it with a backup instead.")
