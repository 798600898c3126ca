"""A real Gitea on loopback, which makes no connection of its own."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from paperclip.stack.programs import Program

GITEA = Program("Gitea", "gitea", 1, variable="PATH")
PASSWORD = "a-password-for-tests"
SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
USE_SUB_URL_PATH = true
LOCAL_ROOT_URL = {url}/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 10000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[federation]
ENABLED = false
[actions]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[api]
MAX_RESPONSE_ITEMS = 5
[log]
LEVEL = Warn
"""


class Person:
    """Someone with an account, and a token for Gitea's API."""

    def __init__(self, gitea, name):
        self.gitea, self.name = gitea, name
        self.token = self.new_token("all")

    def new_token(self, *scopes):
        body = {"name": os.urandom(8).hex(), "scopes": scopes}
        made = self.gitea.http.post(f"/users/{self.name}/tokens", json=body, auth=(self.name, PASSWORD))
        return made.raise_for_status().json()["sha1"]

    def send(self, method, path, **body):
        return self.gitea.http.request(
            method, path, json=body or None, headers={"Authorization": f"token {self.token}"}
        )

    def __call__(self, method, path, **body):
        reply = self.send(method, path, **body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None


class Gitea:
    def __init__(self, url, http):
        self.url, self.http = url, http
        self.owner = Person(self, "owner")

    def add_person(self, name):
        account = {"username": name, "email": f"{name}@example.invalid", "password": PASSWORD}
        self.owner("POST", "/admin/users", **account, must_change_password=False)
        return Person(self, name)


def eventually(look, seconds=30):
    """Gitea does some of its work in the background."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError):
            if found := look():
                return found
        assert time.monotonic() < deadline, "Gitea did not get there in time."
        time.sleep(0.1)


@contextmanager
def running_gitea(folder):
    GITEA.install()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/forge"
    (folder / "app.ini").write_text(SETTINGS.format(port=port, url=url))
    command = [GITEA.executable("gitea"), "--work-path", folder, "--config", folder / "app.ini"]
    options = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": str(folder)}}
    owner = ["--username", "owner", "--password", PASSWORD, "--email", "owner@example.invalid", "--admin"]
    for words in (["migrate"], ["admin", "user", "create", *owner, "--must-change-password=false"]):
        done = subprocess.run([*command, *words], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
    with (
        (folder / "log.txt").open("w") as log,
        subprocess.Popen([*command, "web"], stdout=log, stderr=log, **options) as server,
        httpx.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=30) as http,
    ):
        try:
            eventually(lambda: http.get("/version").is_success)
            yield Gitea(url, http)
        finally:
            server.kill()
