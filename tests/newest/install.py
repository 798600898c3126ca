"""Makes an environment with the newest Python and Django that we allow, in Paperclip's cache. Prints its path."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from paperclip.stack.programs import Program, cache_dir

ROOT = Path(__file__).resolve().parents[2]
PINS = Path(__file__).with_name("requirements.txt")
PYTHON = Program("Python", "python", "3.15", variable="PATH")


def run(*command):
    subprocess.run(command, check=True, stdout=sys.stderr)


def install():
    PYTHON.install()
    environment = cache_dir() / "newest-environment"
    pip = (environment / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps")
    installed = environment / hashlib.sha256(PYTHON.major.encode() + PINS.read_bytes()).hexdigest()
    if not installed.exists():
        shutil.rmtree(environment, ignore_errors=True)
        run(PYTHON.executable("python"), "-m", "venv", environment)
        run(*pip, "-r", PINS)
        installed.touch()
    # Another checkout may have used the environment since.
    run(*pip, "-e", ROOT)
    return environment


if __name__ == "__main__":
    print(install())
