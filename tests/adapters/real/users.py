"""Installs the CLIs in a user's home, and runs Paperclip as an ordinary user, with no network."""

import contextlib
import os
import pwd
import shutil
import sys
from pathlib import Path

from paperclip.stack.programs import cache_dir
from tests.adapters.real.install import NODE, PACKAGES, prefix_of
from tests.install.account import ROOT, account
from tests.stack.instance import PAPERCLIP, Instance

# In a mount namespace, this covers root's home and shows only the given paths in it, so that others may enter them.
SHOW = """
    cd "$0" && mount -t tmpfs -o mode=755 tmpfs "$0" || exit
    while [ "$1" != -- ]; do
        mkdir -p "$0/$1" && mount --no-canonicalize --bind "$1" "$0/$1" && shift || exit
    done
    shift && cd - >/dev/null && exec "$@"
"""


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def clone(source, target, *left_out):
    """Never change the files or their owner, because they are hard links where that is possible."""
    ignore = shutil.ignore_patterns(*left_out)
    shutil.copytree(source, target, symlinks=True, ignore=ignore, copy_function=link_or_copy, dirs_exist_ok=True)


def install_as_nvm_does(home):
    """Return the user's PATH."""
    clone(NODE.prefix, node := home / ".nvm/versions/node/v24", "conda-meta", "include")
    for command, package in PACKAGES.items():
        modules, name = prefix_of(command) / "node_modules", package.rpartition("@")[0]
        clone(modules / name, node / "lib/node_modules" / name)
        clone(modules, node / "lib/node_modules" / name / "node_modules", ".bin")
        program = (modules / ".bin" / command).resolve().relative_to(modules.resolve())
        (node / "bin" / command).symlink_to(Path("../lib/node_modules", program))
    # This build of Node.js reads OpenSSL's settings from where it was first installed, so that must be shown too.
    return f"{node}/bin:{NODE.prefix}/bin:/usr/bin:/bin"


class UsersInstance(Instance):
    def __init__(self, user, **environment):
        super().__init__(user.home, **user.environment | environment)
        closed = Path(pwd.getpwuid(0).pw_dir)
        needed = [Path(path).resolve() for path in (sys.base_prefix, sys.prefix, ROOT, cache_dir())]
        shown = [str(path.relative_to(closed)) for path in needed if path.is_relative_to(closed)]
        self.program = ("unshare", "--mount", "sh", "-c", SHOW, closed, *shown, "--", *user.prefix, PAPERCLIP)

    def run(self, *arguments):
        return super().run(*arguments, program=self.program)

    def launch(self, *arguments):
        return super().launch(*arguments, program=self.program)


@contextlib.contextmanager
def ordinary_users_paperclip():
    """Yield the account and its Paperclip."""
    with account("ordinary") as user:
        variables = {"PATH": install_as_nvm_does(user.home), "PAPERCLIP_CACHE_DIR": str(cache_dir())}
        with UsersInstance(user, **variables) as instance:
            yield user, instance.start()
