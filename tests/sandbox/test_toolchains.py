"""Programs that are installed under the user's home run, and what lies around them stays hidden."""

import os
import subprocess
import sys

import pytest

from paperclip.sandbox.access import Access
from tests.sandbox.decoys import plant
from tests.sandbox.launching import confined, program

pytestmark = [confined, pytest.mark.slow]
NODE = ".nvm/versions/node/v24.0.0"
# Each is: the folder on PATH, where its `tool` leads, a file that the tool reads, other files that its installer makes,
# and a file nearby that must stay hidden.
LAYOUTS = {
    "nvm": (
        f"{NODE}/bin",
        f"{NODE}/lib/node_modules/a/cli",
        f"{NODE}/lib/node_modules/b/c",
        [".nvm/.git/HEAD"],
        ".npmrc",
    ),
    "npm prefix": (
        ".npm-global/bin",
        ".npm-global/lib/node_modules/a/cli",
        ".npm-global/lib/node_modules/a/b",
        [],
        ".npmrc",
    ),
    "npm in .local": (
        ".local/bin",
        ".local/lib/node_modules/a/cli",
        ".local/lib/node_modules/b/c",
        [],
        ".local/share/a/token",
    ),
    "pyenv": (".pyenv/shims", None, ".pyenv/versions/3.12/lib/os.py", [".pyenv/.git/HEAD"], ".pypirc"),
    "pipx": (
        ".local/bin",
        ".local/share/pipx/venvs/a/bin/tool",
        ".local/share/pipx/venvs/a/lib/a.py",
        [".local/share/pipx/venvs/a/pyvenv.cfg"],
        ".local/share/keyrings/login",
    ),
    "uv": (".local/bin", None, ".local/share/uv/python/cpython/lib/os.py", [], ".local/share/uv/credentials/a"),
    "cargo": (".cargo/bin", None, ".rustup/toolchains/stable/lib/std", [], ".cargo/credentials.toml"),
    "a checkout's venv": (
        "app/.venv/bin",
        None,
        "app/.venv/lib/a.py",
        ["app/.venv/pyvenv.cfg", "app/.git/HEAD"],
        "app/.env",
    ),
    "a checkout as a venv": ("app/bin", None, "app/lib/a.py", ["app/pyvenv.cfg", "app/.git/HEAD"], "app/.env"),
    "a checkout's packages": (
        "app/node_modules/.bin",
        "app/node_modules/a/cli",
        "app/node_modules/b/c",
        ["app/.git/HEAD"],
        "app/.env",
    ),
    "a checkout's bin": ("app/bin", None, "app/bin/helper", ["app/.git/HEAD", "app/include/a.h"], "app/lib/a.c"),
    "a checkout": ("app", None, "app/tool", ["app/.git/HEAD"], "app/.env"),
    "a folder of checkouts": ("code", None, "code/tool", ["code/app/.git/HEAD"], "code/app/.env"),
    "a link into a checkout": ("bin", "app/cli", "app/cli", ["app/.git/HEAD"], "app/.env"),
    "a prefix with sources": (
        "opt/bin",
        None,
        "opt/lib/a.so",
        ["opt/include/a.h", "opt/src/app/.git/HEAD"],
        "opt/src/app/.env",
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_tool_on_the_path_runs(launcher, home, name):
    folder, target, needed, others, hidden = LAYOUTS[name]
    program(home / (target or f"{folder}/tool"), f"cat {home}/{needed} >/dev/null && echo works; cat {home}/{hidden}")
    if target:
        (home / folder).mkdir(parents=True, exist_ok=True)
        (home / folder / "tool").symlink_to(os.path.relpath(home / target, home / folder))
    for path in (needed, *others, hidden):
        plant(home / path)

    launcher.shell(f"tool; echo x >>{home}/{needed} && echo changed", PATH=f"{home}/{folder}:{os.defpath}")

    assert [word in launcher.output for word in ("works", "planted", "changed")] == [True, False, False], (
        launcher.output
    )


def test_the_home_on_the_path_is_not_shown(launcher, home):
    assert not launcher.can("cat", plant(home / "key"), PATH=f"{home}:{home.parent}:{os.defpath}")


def test_a_script_in_a_checkout_is_shown_alone(launcher, home):
    for name in (".git/HEAD", "include/a.h", "lib/a.c"):
        plant(home / "app" / name)
    script = program(home / "app/bin/agent", f"echo works; cat {home}/app/lib/a.c {plant(home / 'app/bin/notes')}")

    launcher.start("sh", script, access=Access(programs=(script,)))

    assert ("works" in launcher.output, "planted" in launcher.output) == (True, False)


@pytest.mark.parametrize("kind", ["--symlinks", "--copies"])
def test_a_script_brings_the_virtual_environment_of_its_first_line(launcher, home, kind):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", kind, home / "env"], check=True)
    plant(next(home.glob("env/lib/*/site-packages")) / "greeting.py", "print('works')")
    program(home / ".local/bin/tool", "import greeting", interpreter=home / "env/bin/python")

    launcher.start("tool", PATH=f"{home}/.local/bin")

    assert launcher.output == "works\n"


def test_a_program_that_was_missing_is_found_once_it_is_installed(launcher, home):
    assert launcher.start(home / "tool").error_code == "launch_failed"

    assert launcher.can(program(home / "tool", "true"))


def test_paperclips_own_clients_can_be_imported(launcher):
    assert launcher.can(sys.executable, "-Ic", "import paperclip.mcp.session, paperclip.demo.agent"), launcher.output
