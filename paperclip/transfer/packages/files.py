"""The files of a package, from a folder, a zip or JSON. Nothing is unpacked to disk."""

import base64
import os
import posixpath
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from paperclip.lib.errors import Invalid, Malformed, TooLarge
from paperclip.lib.rest.json import decode_object
from paperclip.lib.text import excerpt

MB = 2**20
PACKAGE_LIMIT, JSON_LIMIT, TEXT_LIMIT, MAX_FILES = 500 * MB, 100 * MB, 50 * MB, 100_000
LONGEST_PATH, LONGEST_NAME = 1000, 255
COMPANY_FILE = "COMPANY.md"
IGNORED_NAMES = {".git", "__MACOSX", ".DS_Store"}
READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


@dataclass(frozen=True)
class Member:
    size: int
    read: Callable[[], bytes]

    @classmethod
    def of(cls, content: bytes) -> "Member":
        return cls(len(content), lambda: content)


Members = dict[str, Member]


def broken_package(message: str) -> Invalid:
    return Invalid("broken_package", f"{message} Nothing was imported.")


def too_large(what: str) -> TooLarge:
    return TooLarge("package_too_large", f"A package can have at most {what}. Nothing was imported.")


def safe_path(path: str, base: str = "") -> str:
    """Normalise a path that is relative to the package's folder `base`. Refuse one that leads out of the package."""
    plain = posixpath.normpath(posixpath.join(base, path.replace("\\", "/")))
    if plain.partition("/")[0] in ("", "..") or re.match("[A-Za-z]:", plain):
        raise Invalid("unsafe_path", f"The path “{excerpt(path, 200)}” leads out of the package. Nothing was imported.")
    too_long = len(plain) > LONGEST_PATH or any(len(os.fsencode(name)) > LONGEST_NAME for name in plain.split("/"))
    if too_long or not plain.isprintable():
        raise broken_package(f"{excerpt(path, 200)!r} cannot be the name of a file.")
    return plain


def not_a_file(path: str) -> Invalid:
    return Invalid(
        "unsafe_path",
        f"“{path}” is a link or a device, which could lead out of the package. Put the file itself in its place."
        " Nothing was imported.",
    )


def checked_members(found: Iterable[tuple[str, Member]]) -> Members:
    """Checks every name and the totals, before any file is read."""
    members: Members = {}
    size = 0
    for name, member in found:
        path, size = safe_path(name), size + member.size
        if size > PACKAGE_LIMIT:
            raise too_large(f"{PACKAGE_LIMIT // MB} MB once it is unpacked")
        if len(members) >= MAX_FILES:
            raise too_large(f"{MAX_FILES:,} files")
        if path in members:
            raise broken_package(f"The package has “{path}” twice.")
        if IGNORED_NAMES.isdisjoint(path.split("/")):
            members[path] = member
    if clash := next((folder for path in members for folder in folders_above(path) if folder in members), None):
        raise broken_package(f"“{clash}” is both a file and a folder.")
    return relative_to_root(members)


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that contain the path, nearest first and without the root."""
    while path := posixpath.dirname(path):
        yield path


def relative_to_root(members: Members) -> Members:
    """Make paths relative to the folder of COMPANY.md, which in an archive is often a subfolder."""
    tops = sorted((path.count("/"), path) for path in members if posixpath.basename(path) == COMPANY_FILE)
    if not tops:
        raise broken_package(f"This is not a company package: it has no {COMPANY_FILE}.")
    if len(tops) > 1 and tops[0][0] == tops[1][0]:
        raise broken_package(
            f"This holds several companies, such as {tops[0][1]} and {tops[1][1]}. Import one at a time."
        )
    root = tops[0][1].removesuffix(COMPANY_FILE)
    return {path.removeprefix(root): members[path] for path in sorted(members) if path.startswith(root)}


def read_or_refuse(name: str, read: Callable[[], bytes]) -> bytes:
    try:
        return read()
    except READ_ERRORS as error:
        raise broken_package(f"“{name}” cannot be read: {error}.") from None


def in_folder(root: Path) -> Iterator[tuple[str, Member]]:
    folders = [root]
    while folders:
        for path in folders.pop().iterdir():
            name, status = path.relative_to(root).as_posix(), path.lstat()
            if path.name in IGNORED_NAMES:
                continue
            if stat.S_ISDIR(status.st_mode):
                folders.append(path)
            elif stat.S_ISREG(status.st_mode):
                yield name, Member(status.st_size, partial(read_or_refuse, name, path.read_bytes))
            else:
                raise not_a_file(name)


def in_zip(file: IO[bytes]) -> Iterator[tuple[str, Member]]:
    try:
        archive = zipfile.ZipFile(file)
    except READ_ERRORS as error:
        raise broken_package(f"The zip is damaged or incomplete: {error}.") from None

    def read(entry: zipfile.ZipInfo) -> bytes:
        with archive.open(entry) as content:
            return content.read(entry.file_size + 1)  # the stated size may be false, so the read is limited

    for entry in archive.infolist():
        if stat.S_ISLNK(entry.external_attr >> 16):
            raise not_a_file(entry.filename)
        # Python unpacks the other methods without a bound on memory.
        if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise broken_package("The zip has a password or an unusual compression. Make an ordinary one.")
        if not entry.filename.endswith(("/", "\\")):
            yield entry.filename, Member(entry.file_size, partial(read_or_refuse, entry.filename, partial(read, entry)))


def from_inline(name: str, content: Any) -> bytes:
    if isinstance(content, str):
        return content.encode()
    if isinstance(content, dict) and content.get("encoding") == "base64" and isinstance(content.get("data"), str):
        return read_or_refuse(name, partial(base64.b64decode, content["data"], validate=True))
    raise broken_package(f"“{name}” is neither text nor base64.")


def read_source(source: Any) -> Members:
    """Read the files from an export's JSON, or from the `source` of an import request."""
    files = source.get("files") if isinstance(source, dict) else None
    if not isinstance(files, dict):
        raise broken_package("This JSON is not an export: it has no “files”.")
    if source.get("expectedFileCount", len(files)) != len(files):
        raise broken_package(f"The package should have {source['expectedFileCount']} files, but it has {len(files)}.")
    return checked_members((name, Member.of(from_inline(name, content))) for name, content in files.items())


def read_json(stream: IO[bytes]) -> dict[str, Any]:
    text = stream.read(JSON_LIMIT + 1)
    if len(text) > JSON_LIMIT:
        raise too_large(f"{JSON_LIMIT // MB} MB as JSON")
    return decode_object(text.removeprefix(b"\xef\xbb\xbf"))


def read_archive(file: IO[bytes]) -> Members:
    """Read a zip or JSON file, judging by its content. Keep the file open while its members are in use."""
    if file.seek(0, os.SEEK_END) > PACKAGE_LIMIT:
        raise too_large(f"{PACKAGE_LIMIT // MB} MB")
    file.seek(0)
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    if is_zip:
        return checked_members(in_zip(file))
    try:
        data = read_json(file)
    except Malformed as error:
        raise broken_package(f"This is neither a zip nor an export in JSON. {error.message}") from None
    return read_source(data.get("source", data))


def read_folder(folder: Path) -> Members:
    return checked_members(in_folder(folder))
