"""Installs the CLIs in a user's home, and runs Paperclip as an ordinary user, with no network."""

import contextlib
import os
import shutil
import sysconfig
from pathlib import Path

from paperclip.stack.programs import cache_dir
from tests.adapters.real.install import NODE, PACKAGES, prefix_of
from tests.install.account import ROOT, account
from tests.stack.instance import Instance

SOURCES = ("paperclip", "agents", "goals", "tasks", "templates", "static")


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
    return f"{node}/bin:/usr/bin:/bin"


class UsersInstance(Instance):
    def __init__(self, user, **environment):
        super().__init__(user.home, **user.environment | environment)
        self.program = (*user.command("python"), "-c", "from paperclip.cli import main; exit(main())")

    def run(self, *arguments):
        return super().run(*arguments, program=self.program)

    def launch(self, *arguments):
        return super().launch(*arguments, program=self.program)


@contextlib.contextmanager
def ordinary_users_paperclip():
    """Yield the account and its Paperclip. It has copies of our packages, since it may be unable to read ours."""
    with account("ordinary") as user:
        user.run(user.python(), "-m", "venv", "--without-pip", user.bin.parent)
        (packages,) = user.bin.parent.glob("lib/*/site-packages")
        clone(sysconfig.get_path("purelib"), packages, "*.pth")
        for name in SOURCES:
            clone(ROOT / name, packages / name)
        variables = {"PATH": install_as_nvm_does(user.home), "PAPERCLIP_CACHE_DIR": str(cache_dir())}
        with UsersInstance(user, **variables) as instance:
            yield user, instance.start()
