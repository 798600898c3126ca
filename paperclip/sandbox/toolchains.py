"""Finds what programs need in order to run: their installations, and not the files that happen to be around them."""

import contextlib
import functools
import os
import re
import shutil
import stat
import sys
import sysconfig
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from paperclip.sandbox.hidden import is_hidden, period, user_home
from paperclip.sandbox.links import UnsafePath, agent_area, open_file, resolve
from paperclip.sandbox.paths import is_within, lineage, parent_of, real_paths
from paperclip.stack.programs import cache_dir

SYSTEM_DIRECTORIES = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/nix/store",
    "/gnu/store",
)
# A distribution's own programs need nothing outside the system's directories, so their links are not searched.
DISTRIBUTION_PROGRAMS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
PACKAGE = Path(__file__).resolve().parents[1]
# A directory is an installation if it has all the entries of one of these. Those of the first list are git clones.
MANAGER_MARKS = (
    ("Cellar",),  # Homebrew
    ("shims", "versions"),  # pyenv, rbenv and their relatives
    ("shims", "installs"),  # asdf, mise
    ("bin/flutter", "bin/cache"),
)
INSTALLATION_MARKS = (
    ("pyvenv.cfg",),  # a virtual environment
    ("conda-meta",),
    ("bin", "lib/node_modules"),  # Node.js from nvm, or a prefix of npm
    ("bin", "include", "lib"),  # Python, Ruby, a JDK
    ("bin", "pkg/tool"),  # Go
    ("bin", "tools/image"),  # Volta
    ("bin", "boot", "lib"),  # Maven
    ("bin", "init.d", "lib"),  # Gradle
)
# What is shown of an installation that is also a checkout, or has checkouts in it.
INSTALLATION_PARTS = ("pyvenv.cfg", "bin", "lib", "lib64", "libexec", "include", "share")
# How far above a program its installation's top may be.
MAX_INSTALLATION_DEPTH = 3
# With a folder of the home on PATH, its programs also need these parts of the home.
COMPANIONS = {
    ".cargo/bin": (".rustup",),
    ".local/bin": (".local/lib", ".local/share/uv/python"),
    ".bun/bin": (".bun/install/global",),
    ".asdf/shims": (".tool-versions",),
}
# A version manager looks for its files in the home, and an agent has another home. These variables lead it back.
HOME_VARIABLES = {
    "RUSTUP_HOME": ".rustup",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "VOLTA_HOME": ".volta",
    "PYTHONUSERBASE": ".local",
}


@dataclass
class Found:
    """Real paths, and the links by which they were named."""

    paths: set[str] = field(default_factory=set)
    links: dict[str, str] = field(default_factory=dict)
    interpreters: set[str] = field(default_factory=set)  # those that were looked at

    def follow(self, path: Path | str) -> str:
        """Return the real path, or "" if it does not exist or may not be shown."""
        with contextlib.suppress(UnsafePath):
            real, links = resolve(path)
            if os.path.exists(real) and not is_hidden(real):
                self.links |= links
                return real
        return ""

    def add(self, path: Path | str) -> None:
        if real := self.follow(path):
            self.paths.add(real)

    def add_installation(self, path: Path | str) -> None:
        """Add a program or a folder of programs, with the installation that it belongs to."""
        real = self.follow(path)
        if not real or holds_home(real) or is_within(real, SYSTEM_DIRECTORIES) or is_within(real, self.paths):
            return
        top = installation_of(real)
        if not top and os.path.isdir(real) and holds_others_files(real):
            self.paths.update(filter(is_own_program, entries_of(real)))
        elif top and holds_others_files(top) and not has_marks(top, MANAGER_MARKS):
            self.paths.update(path for path in entries_of(top) if is_installation_part(path))
            self.paths.update([real] if os.path.isfile(real) else [])
        else:
            self.paths.add(top or real)
        for interpreter in interpreters_of(real, top):
            if interpreter not in self.interpreters:
                self.interpreters.add(interpreter)
                self.add_program(interpreter)

    def add_program(self, path: Path | str) -> None:
        # The program in a virtual environment is a link, and the environment is needed as well as its target.
        if (
            (folder := self.follow(os.path.dirname(path)))
            and os.path.basename(folder) == "bin"
            and installation_of(folder)
        ):
            self.add_installation(folder)
        if os.path.isfile(path):
            self.add_installation(path)


def holds_home(directory: str) -> bool:
    """Whether showing the directory would show the user's home, or the data and settings of their programs."""
    return is_within(f"{user_home()}/.local/share", [directory]) or is_within(f"{user_home()}/.config", [directory])


def entries_of(directory: str) -> list[str]:
    with contextlib.suppress(OSError):
        return [f"{directory}/{name}" for name in os.listdir(directory)]
    return []


def is_checkout(directory: str) -> bool:
    return os.path.lexists(f"{directory}/.git") and not os.path.islink(directory)


def holds_others_files(directory: str) -> bool:
    """Whether the directory is a checkout, has checkouts in it or in its `src`, or is shared as /tmp is."""
    inside = (directory, *entries_of(directory), *entries_of(f"{directory}/src"))
    return bool(os.stat(directory).st_mode & stat.S_ISVTX) or any(map(is_checkout, inside))


def is_own_program(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.X_OK)


def is_installation_part(path: str) -> bool:
    return os.path.basename(path) in INSTALLATION_PARTS and not os.path.islink(path)


def has_marks(directory: str, kinds: tuple[tuple[str, ...], ...]) -> bool:
    return any(all(os.path.exists(f"{directory}/{name}") for name in marks) for marks in kinds)


def installation_of(path: str) -> str:
    """Return the top of the installation that the path belongs to, or ""."""
    packages, separator, _ = path.partition("/node_modules/")
    for directory in list(lineage(packages))[: MAX_INSTALLATION_DEPTH + 1]:
        if holds_home(directory):
            break
        if has_marks(directory, MANAGER_MARKS):
            return directory
        if is_checkout(directory):
            # Its `bin`, `include` and `lib` are source code, unless `python -m venv .` made them.
            if os.path.exists(f"{directory}/pyvenv.cfg"):
                return directory
            break
        if has_marks(directory, INSTALLATION_MARKS):
            return directory
    return f"{packages}/node_modules" if separator else ""


def interpreters_of(path: str, installation: str) -> Iterator[str]:
    if installation:
        yield f"{installation}/bin/python"
        # In a virtual environment that was made with --copies, that is no link.
        yield from (f"{home}/python3" for home in named_in(f"{installation}/pyvenv.cfg", rb"(?m)^home = (/.+)"))
    yield from named_in(path, rb"\A#!\s*(/\S+)")


def named_in(path: str, pattern: bytes) -> list[str]:
    """Return the paths that a file's start names. An agent must not choose them, so its files are not read."""
    if not agent_area(parent_of(path)):
        with contextlib.suppress(OSError, UnsafePath), open_file(path) as file:
            return list(map(os.fsdecode, re.findall(pattern, file.read(1024))))
    return []


def find_toolchains(search_path: str, programs: tuple[str, ...]) -> Found:
    """Return what to show for a PATH and some programs. Paperclip's own Python and package are always among it."""
    # A program that is missing now must be found as soon as it has been installed.
    present = tuple(program for program in programs if "/" not in program or os.path.exists(program))
    return remembered_toolchains(search_path, present, period())


@functools.lru_cache(maxsize=256)
def remembered_toolchains(search_path: str, programs: tuple[str, ...], period: Hashable) -> Found:
    on_path = toolchains_on(search_path, period)
    found = Found(set(on_path.paths), dict(on_path.links))
    for program in programs:
        if path := program if "/" in program else shutil.which(program, path=search_path):
            found.add_program(path)
            # Its folder may be shown already, as ~/.local/bin is, and its interpreter not yet.
            for interpreter in interpreters_of(found.follow(path), ""):
                found.add_program(interpreter)
    return found


@functools.lru_cache(maxsize=64)
def toolchains_on(search_path: str, period: Hashable) -> Found:
    found, home = Found(), os.path.expanduser("~")
    # The first is often a link to a file that the system's resolver keeps under /run.
    for path in ("/etc/resolv.conf", *SYSTEM_DIRECTORIES, PACKAGE):
        found.add(path)
    found.add_program(sys.executable)
    for prefix in (sys.prefix, sys.base_prefix):
        found.add_installation(prefix)
    for directory in dict.fromkeys(filter(os.path.isabs, search_path.split(os.pathsep))):
        found.add_installation(directory)
        for companion in COMPANIONS.get(os.path.relpath(directory, home), ()):
            found.add(f"{home}/{companion}")
        if directory not in DISTRIBUTION_PROGRAMS and is_within(found.follow(directory), found.paths):
            for link in filter(os.path.islink, entries_of(directory)):
                found.add_program(link)
    return found


@functools.cache
def installed_paths() -> set[str]:
    """Return where the server's own programs and code are."""
    libraries = sys.prefix if sys.prefix != sys.base_prefix else sysconfig.get_path("purelib")
    code = [PACKAGE.with_name(name) for name in ("paperclip", "agents", "goals", "tasks", "templates", "static")]
    return real_paths([libraries, os.path.dirname(os.__file__), sys.executable, cache_dir(), *code])


def toolchain_variables() -> dict[str, str]:
    return find_toolchain_variables(os.path.expanduser("~"), period())


@functools.lru_cache(maxsize=1)
def find_toolchain_variables(home: str, period: Hashable) -> dict[str, str]:
    places = {name: os.environ.get(name) or f"{home}/{folder}" for name, folder in HOME_VARIABLES.items()}
    # Without packages there, `pip install --user` is better sent to the agent's own home.
    if not os.path.isdir(f"{places['PYTHONUSERBASE']}/lib"):
        del places["PYTHONUSERBASE"]
    return {name: place for name, place in places.items() if os.path.isdir(place)}
