"""A project's repository: where it is, and how the server reaches it."""

import contextlib
import hashlib
import os
import socket
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from goals.models import Project
from paperclip.sandbox.access import Access
from paperclip.sandbox.links import agent_area
from paperclip.workspaces.confined import run_script
from paperclip.workspaces.directories import existing
from paperclip.workspaces.git import GIT_TIMEOUT_SEC, QUIET_OPTIONS, git_bytes, text_of

# With these, the server reaches a repository as its user would.
REACHING_VARIABLES = (
    *("SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"),
    *("HTTPS_PROXY", "https_proxy", "http_proxy", "NO_PROXY", "no_proxy"),
)
CREDENTIAL_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$REPOSITORY_USER" "$REPOSITORY_TOKEN"; }; f"""
# Hosts that take a token as a password accept any name with it.
TOKEN_USER = "x-access-token"
# A push would otherwise start a clean-up of the user's repository, or change its checked-out files.
RECEIVE_OPTIONS = ("-c", "receive.autogc=false", "-c", "receive.denyCurrentBranch=refuse")


@dataclass(frozen=True)
class Repository:
    company_id: uuid.UUID
    location: str  # a URL, or the path of a local repository's git directory
    checkout: Path | None = None  # the top of the user's checkout, for a local one
    folder: str = ""  # where the project is inside it
    token: str = field(default="", repr=False)

    def __str__(self) -> str:
        return str(self.checkout or self.location)

    @property
    def key(self) -> str:
        """Companies share no mirror, because one may lack the credential that the other has."""
        return hashlib.sha256(os.fsencode(f"{self.company_id} {self.location}")).hexdigest()[:12]

    @property
    def is_local(self) -> bool:
        return self.location.startswith("/")

    @property
    def credential(self) -> tuple[str, str]:
        user, _, password = self.token.strip().rpartition(":")
        return user or urlsplit(self.location).username or TOKEN_USER, password

    def variables(self) -> dict[str, str]:
        """Return the variables for a git command that reaches the repository. The token goes to its host only."""
        variables = {name: os.environ[name] for name in REACHING_VARIABLES if name in os.environ}
        if self.token and self.location.startswith(("https://", "http://")):
            url = urlsplit(self.location)
            host = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"
            variables |= dict(zip(("REPOSITORY_USER", "REPOSITORY_TOKEN"), self.credential, strict=True))
            # The empty helper switches off the user's own, which would store the token.
            for number, helper in enumerate(("", CREDENTIAL_HELPER)):
                variables |= {
                    f"GIT_CONFIG_KEY_{number}": f"credential.{host}.helper",
                    f"GIT_CONFIG_VALUE_{number}": helper,
                }
            variables["GIT_CONFIG_COUNT"] = "2"
        return variables

    def talk(self, directory: Path, *arguments: str, timeout_sec: float = GIT_TIMEOUT_SEC) -> bytes:
        """Run `git fetch`, `push` or `ls-remote` in a directory of the server's. "{}" stands for this repository."""
        verb, *rest = arguments
        service = "receive-pack" if verb == "push" else "upload-pack"
        with self.connection(service) as (options, url, descriptors):
            words = ["-c", "protocol.fd.allow=always"] * bool(descriptors) + [verb, *options]
            words += [url if word == "{}" else word for word in rest]
            return git_bytes(directory, *words, env=self.variables(), pass_fds=descriptors, timeout_sec=timeout_sec)

    @contextlib.contextmanager
    def connection(self, service: str) -> Iterator[tuple[list[str], str, list[int]]]:
        """Yield git's options, the address, and the descriptors that it needs."""
        top = self.checkout or Path(self.location)
        if not self.is_local:
            yield [], self.location, []
        elif not agent_area(str(top)):
            yield [f"--{service}={' '.join(['git', *QUIET_OPTIONS, *RECEIVE_OPTIONS, service])}"], self.location, []
        else:
            # An agent can write this repository, so its end of the exchange runs in the sandbox.
            near, far = socket.socketpair()

            def serve() -> None:
                with far:
                    words, access = (*RECEIVE_OPTIONS, service, self.location), Access(write_paths=(top,))
                    run_script(top, access, 'git "$@"', *words, stdin=far.fileno(), stdout=far.fileno())

            with ThreadPoolExecutor(1) as pool, near:
                pool.submit(serve)
                yield [], f"fd::{near.fileno()}", [near.fileno()]


def local_git(top: Path, *arguments: str) -> str:
    """Run git in a checkout of the user's, with their settings. If an agent can write there, it runs in the sandbox."""
    if agent_area(str(top)):
        return text_of(run_script(top, Access(write_paths=(top,)), 'git "$@"', *arguments))
    own = {name: os.environ[name] for name in REACHING_VARIABLES if name in os.environ}
    return text_of(git_bytes(top, *arguments, env=own))


def checkout_around(directory: Path) -> Path | None:
    """Return the top of the repository that is this directory, or that tracks files in it."""
    if (directory / "HEAD").is_file() and (directory / "objects").is_dir():
        return directory
    top = next((step for step in (directory, *directory.parents) if os.path.lexists(step / ".git")), None)
    if top is None or top == directory:
        return top
    return top if local_git(top, "--literal-pathspecs", "ls-files", "--", str(directory.relative_to(top))) else None


def repository_of(project: Project, token: str) -> Repository | None:
    """Return None for a project whose directory git does not track. Makes no database query."""
    if project.repo_url:
        return Repository(project.company_id, project.repo_url, token=token)
    directory = existing(project.workspace_path, f"project {project}")
    if not (top := checkout_around(directory)):
        return None
    location = local_git(top, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return Repository(project.company_id, location, top, str(directory.relative_to(top)))
