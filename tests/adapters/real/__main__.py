"""Runs the real CLIs' tests where nothing can leak in or out: only loopback, an empty environment, a scratch home."""

import os
import subprocess
import sys
import tempfile

from paperclip.stack.postgres import Postgres
from paperclip.stack.programs import cache_dir
from paperclip.stack.redis import Redis
from tests.adapters.real.install import install, search_path

# An ordinary user needs capabilities for the first step, and bubblewrap refuses to start with them.
INSIDE = """
    ip link set lo up && "$0" -m tests.adapters.real.install &&
    exec setpriv --inh-caps=-all --ambient-caps=-all "$0" -m pytest -m clis "$@"
"""


def run_isolated(*command):
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    # Codex does without its helper programs when its home is under /tmp.
    with tempfile.TemporaryDirectory(prefix="paperclip-home-", dir="/var/tmp") as home:
        environment = {"PATH": search_path(), "HOME": home, "LANG": "C.UTF-8", "PAPERCLIP_CACHE_DIR": str(cache_dir())}
        return subprocess.call(["unshare", "--net", *as_user, *command], env=environment)


if __name__ == "__main__":
    for server in (Postgres, Redis):
        server.program.install()
    install()
    sys.exit(run_isolated("sh", "-c", INSIDE, sys.executable, "tests/adapters/real", *sys.argv[1:]))
