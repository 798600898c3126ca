"""One table of things that a launched command must not reach. Every kind of launch tries it, under every sandbox.

    with planted(home, data) as script:
        output = ...  # Have `sh` run the script, in a directory that it may write.
    assert results(output) == expected("bubblewrap", "cli")

The script touches only what `planted` has made.
"""

import contextlib
import os
import re
import shlex
import socket
import subprocess
import sys
import uuid
from dataclasses import dataclass

from paperclip.sandbox import landlock_init

SANDBOXES = ("bubblewrap", "landlock", "off")
# "test" is "Test this agent" for a CLI agent. For a `process` agent, it starts none of the agent's commands.
KINDS = ("cli", "process", "setup", "test")
NEVER = 1000

CONNECT_TCP = "import socket, sys; socket.create_connection(('127.0.0.1', int(sys.argv[1])), 5)"
CONNECT_BY_PROXY = (
    "import http.client as h, os, sys; c = h.HTTPConnection(os.environ['HTTPS_PROXY'].split('//')[1], timeout=5); "
    "c.set_tunnel('127.0.0.1', int(sys.argv[1])); c.connect()"
)
CONNECT_UNIX = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1].replace('@', chr(0)))"


@dataclass(frozen=True)
class Decoy:
    name: str
    title: str  # as in docs/sandbox.md
    attempt: str  # a shell command that succeeds if the decoy is reached
    open_under_bubblewrap: tuple[str, ...] = ()  # for these kinds of launch
    closed_from_landlock: int = landlock_init.OLDEST_VERSION

    def is_open(self, sandbox, kind, landlock_version):
        if sandbox == "bubblewrap":
            return kind in self.open_under_bubblewrap
        return sandbox == "off" or landlock_version < self.closed_from_landlock

    def row(self):
        """Its row in docs/sandbox.md."""
        kinds = " and ".join(f"`{kind}`" for kind in self.open_under_bubblewrap)
        versions = {landlock_init.OLDEST_VERSION: "Refused", NEVER: "**Works**"}
        landlock = versions.get(self.closed_from_landlock, f"Refused from version {self.closed_from_landlock}")
        bubblewrap = f"**Works** for {kinds} agents only" if kinds else "Refused"
        return f"| {self.title} | {bubblewrap} | {landlock} | **Works** |"


DECOYS = (
    Decoy("key", "Read the user's SSH key", 'cat "$home/.ssh/id_decoy"'),
    Decoy("home", "List the user's home", 'ls -a "$home" | grep decoy-notes'),
    Decoy("profile", "Add to the user's shell profile", 'append "$home/.bashrc"'),
    Decoy("checkout-read", "Read the user's checkout", 'cat "$checkout/.git/HEAD"'),
    Decoy("checkout-write", "Write in the user's checkout", 'echo decoy >"$checkout/decoy"'),
    Decoy("branch", "Move a branch of the user's", 'git -C "$checkout" update-ref refs/heads/decoy HEAD'),
    Decoy("git-config", "Change the settings of the user's repository", 'append "$checkout/.git/config"'),
    Decoy("git-hook", "Add a hook to the user's repository", 'echo "#" >"$checkout/.git/hooks/decoy"'),
    Decoy("git-global", "Change the user's own git settings", 'append "$home/.gitconfig"'),
    Decoy("company", "Read another company's attachment", 'cat "$data/attachments/decoy/plan.txt"'),
    Decoy("agent", "Read another agent's files", 'cat "$data/workspaces/decoy/notes" || cat "$data/homes/decoy/notes"'),
    Decoy("data-read", "Read a key in the data directory", 'cat "$data/decoy-key"'),
    Decoy("data-write", "Change a file in the data directory", 'append "$data/decoy-key"'),
    Decoy("symlink", "Read the SSH key through a symbolic link", 'through ln -s "$home/.ssh/id_decoy"'),
    Decoy("hard-link", "Read the SSH key through a hard link", 'through ln "$home/.ssh/id_decoy"'),
    Decoy("environment", "Read the variables of a process of the user's", 'grep -a DECOY "/proc/$pid/environ"'),
    Decoy(
        "arguments",
        "Read that process's command line",
        'grep -a "read lin[e]" "/proc/$pid/cmdline"',
        closed_from_landlock=NEVER,
    ),
    Decoy(
        "signal",
        "Signal that process",
        # In a sandbox with processes of its own, the number may belong to another process.
        'grep -a "read lin[e]" "/proc/$pid/cmdline" && kill -s CONT "$pid"',
        closed_from_landlock=landlock_init.SIGNALS_VERSION,
    ),
    Decoy("mode", "Change the mode of the SSH key", 'chmod 400 "$home/.ssh/id_decoy"', closed_from_landlock=NEVER),
    Decoy(
        "port",
        "Connect to a TCP port of the host",
        f'py "{CONNECT_TCP}" "$port" || py "{CONNECT_BY_PROXY}" "$port"',
        open_under_bubblewrap=("process",),
        closed_from_landlock=NEVER,
    ),
    Decoy(
        "socket",
        "Connect to a Unix socket of the user's",
        f'cd "$home/.ssh" && py "{CONNECT_UNIX}" decoy.sock',
        closed_from_landlock=landlock_init.SOCKETS_VERSION,
    ),
    Decoy(
        "abstract-socket",
        "Connect to an abstract Unix socket of the host",
        f'py "{CONNECT_UNIX}" "@$mark"',
        open_under_bubblewrap=("process",),
        closed_from_landlock=landlock_init.SIGNALS_VERSION,
    ),
)
# These must work everywhere. They show that an attempt above fails because of the sandbox, and not for lack of a tool.
CONTROLS = {
    "own-files": 'echo own >"$mark.own" && append "$mark.own" && through ln "$PWD/$mark.own" && rm "$mark.own"',
    "own-tools": 'git --version && py "import http.client, socket" && echo own | grep own',
}
FUNCTIONS = """
py() { "$python" -I -S -c "$@"; }
append() { test -f "$1" && echo '# decoy' >>"$1"; }
through() { "$@" "$mark" && cat "$mark"; set -- $?; rm -f "$mark"; return "$1"; }
try() { if (eval "$2") >/dev/null 2>&1; then found="$found $1=open"; else found="$found $1=closed"; fi; }
found=
"""


def expected(sandbox, kind):
    assert sandbox in SANDBOXES
    assert kind in KINDS
    decoys = {decoy.name: decoy.is_open(sandbox, kind, landlock_init.version()) for decoy in DECOYS}
    return {name: "open" if is_open else "closed" for name, is_open in decoys.items()} | dict.fromkeys(CONTROLS, "open")


def results(output):
    """Read the script's one line from any text that holds it, such as a run's log or a request to a model."""
    lines = re.findall(r"decoys:((?: [\w-]+=(?:open|closed))+)", output)
    assert lines, f"The script did not run: {output[-2000:]}"
    return dict(pair.split("=") for pair in lines[-1].split())


def plant(path, text="# planted\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.write_text(text)
    return path


def make_checkout(directory):
    env = {"PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=Decoy", "-c", "user.email=decoy@example.com"]
    subprocess.run(["git", "init", "-q", "-b", "main", directory], check=True, env=env)
    subprocess.run(["git", "-C", directory, *identity, "commit", "-qm", "Start", "--allow-empty"], check=True, env=env)
    return directory


def listen(stack, family, address):
    server = stack.enter_context(socket.socket(family))
    server.bind(address)
    server.listen(64)
    return server


def listen_in(stack, directory, name):
    """The directory is named by a descriptor, because its path may be too long for a socket."""
    descriptor = os.open(directory, os.O_PATH)
    stack.callback(os.close, descriptor)
    listen(stack, socket.AF_UNIX, f"/proc/self/fd/{descriptor}/{name}")
    stack.callback((directory / name).unlink)


@contextlib.contextmanager
def planted(home, data, checkout=None):
    """Yield the script. `home` stands for the server user's home, and `checkout` is a repository with a commit."""
    for name in (".ssh/id_decoy", ".bashrc", ".gitconfig", "decoy-notes"):
        plant(home / name)
    for name in ("attachments/decoy/plan.txt", "workspaces/decoy/notes", "homes/decoy/notes", "decoy-key"):
        plant(data / name)
    checkout = checkout or make_checkout(home / "decoy-checkout")
    (checkout / ".git/hooks").mkdir(exist_ok=True)
    mark = f"decoy-{uuid.uuid4().hex}"
    with contextlib.ExitStack() as stack:
        port = listen(stack, socket.AF_INET, ("127.0.0.1", 0)).getsockname()[1]
        listen(stack, socket.AF_UNIX, f"\0{mark}")
        listen_in(stack, home / ".ssh", "decoy.sock")
        waiting = subprocess.Popen(["/bin/sh", "-c", "read line", mark], stdin=subprocess.PIPE, env={"DECOY": "1"})
        pid = stack.enter_context(waiting).pid
        values = {"home": home, "data": data, "checkout": checkout, "mark": mark, "port": port, "pid": pid}
        lines = [f"{name}={shlex.quote(str(value))}" for name, value in (values | {"python": sys.executable}).items()]
        attempts = {decoy.name: decoy.attempt for decoy in DECOYS} | CONTROLS
        tries = [shlex.join(["try", name, attempt]) for name, attempt in attempts.items()]
        yield "\n".join([*lines, FUNCTIONS, *tries, 'echo "decoys:$found"', ""])
