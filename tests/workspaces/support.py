import base64
import hashlib
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.adapters.standin import succeeds
from tests.world import ok


def commit(name, text="x"):
    """What an agent runs. It gives git no identity, as a new user's agent has none."""
    return f"echo '{text}' > {name} && git add -A && git commit -qm 'Write {name}'"


def work(cli, script=""):
    """Have the agent run a script that must succeed, and return the directory that it started in."""
    run = cli.run(f"(set -e\n{script or ':'}\n) || exit\n{succeeds()}")
    assert run["status"] == "succeeded", (run["error"], run["log"])
    assert "were not collected" not in run["log"], run["log"]
    return Path(cli.starts[0].cwd)


def files_of(repository):
    """A digest of every file in a checkout and its git directory, but for objects and the tasks' branches."""
    skipped = (".git/objects/", ".git/refs/heads/paperclip/", ".git/logs/refs/heads/paperclip/")
    names = (str(path.relative_to(repository)) for path in repository.rglob("*") if not path.is_dir())
    return {
        name: hashlib.sha256((repository / name).read_bytes()).digest()
        for name in names
        if not name.startswith(skipped)
    }


class Site:
    """A project with a workspace."""

    def __init__(self, world, **workspace):
        # A stand-in that only works on files acts on nothing in its inbox, which would stop it.
        ok(world.board.patch("{C}", maxIdleRuns=20))
        self.world, self.id = world, ok(world.board.post("{C}/projects", name="Site", workspace=workspace))["id"]

    def set(self, **workspace):
        ok(self.world.board.patch(f"/projects/{self.id}", workspace=workspace))

    def task(self, *assignee, **fields):
        return self.world.task(*assignee, projectId=self.id, **fields)


class GitHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        given = self.headers.get("Authorization", "")
        if not base64.b64decode(given.removeprefix("Basic ")).endswith(f":{self.server.token}".encode()):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            return self.end_headers()
        path, _, query = self.path.partition("?")
        env = {"GIT_PROJECT_ROOT": str(self.server.root), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "someone"}
        env |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command, "PATH": os.defpath}
        env |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
        env |= {"HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", "")}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.wfile.write(b"HTTP/1.0 200 OK\r\n")
        return self.wfile.write(
            subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        )

    do_POST = do_GET

    def log_message(self, *_):
        pass


class GitServer(ThreadingHTTPServer):
    """Git's own HTTP server on loopback, behind a token."""

    token = "a-token-for-the-repository"

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), GitHandler)
        self.root, self.url = root, f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
