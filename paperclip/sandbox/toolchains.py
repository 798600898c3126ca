"""Finds what programs need in order to run: their installations, and not the files that happen to be around them."""

import contextlib
import functools
import os
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from paperclip.sandbox.hidden import is_hidden, period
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
# A directory is an installation if it has all the entries of one of these.
INSTALLATION_MARKS = (
    ("pyvenv.cfg",),  # a virtual environment
    ("conda-meta",),
    ("Cellar",),  # Homebrew
    ("shims", "versions"),  # pyenv, rbenv and their relatives
    ("shims", "installs"),  # asdf, mise
    ("bin", "lib/node_modules"),  # Node.js from nvm, or a prefix of npm
    ("bin", "include", "lib"),  # Python, Ruby, a JDK
    ("bin", "pkg/tool"),  # Go
    ("bin", "tools/image"),  # Volta
    ("bin", "boot", "lib"),  # Maven
    ("bin", "init.d", "lib"),  # Gradle
)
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
        self.paths.add(top := installation_of(real))
        for interpreter in interpreters_of(real, top):
            self.add_installation(interpreter)

    def add_program(self, path: Path | str) -> None:
        # The program in a virtual environment is a link, and the environment is needed as well as its target.
        if (folder := self.follow(os.path.dirname(path))) and installation_of(folder) != folder:
            self.add_installation(folder)
        self.add_installation(path)


def holds_home(directory: str) -> bool:
    """Whether showing the directory would show the user's home, or the data and settings in ~/.local."""
    return is_within(os.path.realpath(os.path.expanduser("~/.local")), [directory])


def installation_of(path: str) -> str:
    packages, separator, _ = path.partition("/node_modules/")
    start = parent_of(packages) if separator else path
    for directory in list(lineage(start))[: MAX_INSTALLATION_DEPTH + 1]:
        # An agent could plant the marks, so the search never climbs out of what agents can write.
        if holds_home(directory) or agent_area(directory):
            break
        if any(all(os.path.exists(f"{directory}/{name}") for name in marks) for marks in INSTALLATION_MARKS):
            return directory
    return f"{packages}/node_modules" if separator else path


def interpreters_of(path: str, installation: str) -> Iterator[str]:
    yield f"{installation}/bin/python"
    if os.path.isfile(path) and not agent_area(parent_of(path)):
        with contextlib.suppress(OSError, UnsafePath), open_file(path) as file:
            first = file.readline(256)
            if first.startswith(b"#!") and (words := first[2:].split()):
                yield os.path.dirname(interpreter := os.fsdecode(words[0]))
                yield interpreter


def links_in(directory: str) -> list[str]:
    with contextlib.suppress(OSError), os.scandir(directory) as entries:
        return [entry.path for entry in entries if entry.is_symlink()]
    return []


def find_toolchains(search_path: str, programs: tuple[Path | str, ...]) -> Found:
    """Return what to show for a PATH and some programs. Paperclip's own Python and package are always among it."""
    return remembered_toolchains(search_path, programs, period())


@functools.lru_cache(maxsize=256)
def remembered_toolchains(search_path: str, programs: tuple[Path | str, ...], period: int) -> Found:
    on_path = toolchains_on(search_path, period)
    found = Found(set(on_path.paths), dict(on_path.links))
    for program in programs:
        found.add_program(program)
    return found


@functools.lru_cache(maxsize=64)
def toolchains_on(search_path: str, period: int) -> Found:
    found, home = Found(), os.path.expanduser("~")
    # The first is often a link to a file that the system's resolver keeps under /run.
    for path in ("/etc/resolv.conf", *SYSTEM_DIRECTORIES, PACKAGE):
        found.add(path)
    found.add_program(sys.executable)
    for prefix in (sys.prefix, sys.base_prefix):
        found.add_installation(prefix)
    for directory in filter(os.path.isabs, search_path.split(os.pathsep)):
        found.add_installation(directory)
        for companion in COMPANIONS.get(os.path.relpath(directory, home), ()):
            found.add(f"{home}/{companion}")
        for link in links_in(directory) if directory not in DISTRIBUTION_PROGRAMS else []:
            if os.path.isfile(link):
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
def find_toolchain_variables(home: str, period: int) -> dict[str, str]:
    places = {name: os.environ.get(name) or f"{home}/{folder}" for name, folder in HOME_VARIABLES.items()}
    # Without packages there, `pip install --user` is better sent to the agent's own home.
    if not os.path.isdir(f"{places['PYTHONUSERBASE']}/lib"):
        del places["PYTHONUSERBASE"]
    return {name: place for name, place in places.items() if os.path.isdir(place)}
