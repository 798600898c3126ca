"""Finds the API of a repository's host from the repository's address."""

import contextlib
import re
from collections.abc import Iterator
from http import HTTPStatus
from urllib.parse import urlsplit

from paperclip.delivery.forges.api import TIMEOUT_SEC, ForgeError, memory
from paperclip.delivery.forges.base import Forge
from paperclip.delivery.forges.gitea import Gitea
from paperclip.delivery.forges.github import GitHub
from paperclip.lib.http_client import host_of, is_web_address
from paperclip.workspaces.repository import Repository

REPOSITORY_PATH = re.compile(r"(?P<prefix>.*?)/(?P<name>[\w.-]+/[\w.-]+?)(\.git)?/*")
TOKEN = re.compile(r"[!-~]+")


def possible_forges(repository: Repository, timeout_sec: float = TIMEOUT_SEC) -> list[Forge]:
    location, token = repository.location, repository.credential[1]
    if not (is_web_address(location) and (path := REPOSITORY_PATH.fullmatch(urlsplit(location).path))):
        raise ForgeError("A pull request needs a repository URL of the form https://host/owner/name.")
    if not TOKEN.fullmatch(token):
        raise ForgeError("A pull request needs an access token. Give the project one.")
    host, ending = host_of(location).lower(), f"repos/{path['name']}"
    if host in ("github.com", "www.github.com") or host.endswith(".ghe.com"):
        return [GitHub(f"https://api.{host.removeprefix('www.')}/{ending}", token, timeout_sec)]
    root = f"{urlsplit(location).scheme}://{host}{path['prefix']}"
    return [Gitea(f"{root}/api/v1/{ending}", token, timeout_sec), GitHub(f"{root}/api/v3/{ending}", token, timeout_sec)]


def forge_of(repository: Repository, timeout_sec: float = TIMEOUT_SEC) -> Forge:
    """A host of the user's own is asked which of the two APIs it has."""
    forges = possible_forges(repository, timeout_sec)
    if len(forges) == 1:
        return forges[0]
    if known := [forge for forge in forges if memory.get(forge.api.key(forge.name + forge.api.url))]:
        return known[0]
    refusals = []
    for forge in forges:
        try:
            forge.api.get()
        except ForgeError as error:
            refusals += [error] * (error.answer in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN))
        else:
            memory.set(forge.api.key(forge.name + forge.api.url), True)
            return forge
    missing = f"No API of GitHub, Gitea or Forgejo shows {repository} to the project's token."
    raise refusals[0] if refusals else ForgeError(f"{missing} Check the address and the token.")


@contextlib.contextmanager
def reading_replies() -> Iterator[None]:
    """Wrap calls to a forge, whose replies may have any shape."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ForgeError(f"The repository's API sent a reply that cannot be read ({error!r}).") from error
