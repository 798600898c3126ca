"""GitHub and GitHub Enterprise."""

from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from paperclip.delivery.forges.api import Api, ForgeError, memory
from paperclip.delivery.forges.base import Forge, Json, Remark, failed_check, login_of

# The next version, 2026-03-10, no longer gives a pull request's merge_commit_sha.
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
RIGHT_KNOWN_FOR_SEC = 600


class GitHub(Forge):
    name, changes_requested, status_field = "GitHub", "CHANGES_REQUESTED", "state"

    def __init__(self, url: str, token: str, timeout_sec: float) -> None:
        super().__init__(Api(url, HEADERS | {"Authorization": f"Bearer {token}"}, "per_page", timeout_sec))

    def candidates(self, branch: str) -> list[Json]:
        owner = self.api.url.split("/")[-2]
        listed = self.api.get_all("/pulls", state="all", head=f"{owner}:{branch}")
        return [entry for entry in listed if entry["head"]["ref"] == branch]

    def line_comments(self, number: int, reviews: list[Json]) -> list[Json]:
        return self.api.get_all(f"/pulls/{number}/comments") if reviews else []

    def line_of(self, comment: Json) -> int | None:
        """A comment on code that has changed since has only its original line, and one on a whole file has none."""
        return comment.get("line") or comment.get("original_line")

    def is_trusted(self, entry: Json) -> bool:
        if not entry["user"] or entry["user"]["type"] != "User":
            return False
        # A token may be unable to see that someone is a member, so everyone else's right is looked up.
        return entry["author_association"] in MEMBERS or self.may_write(login_of(entry))

    def may_write(self, login: str) -> bool:
        path = f"/collaborators/{quote(login, safe='')}/permission"

        def look_up() -> bool:
            answer = unless_forbidden(lambda: self.api.get(path))
            return bool(answer and answer["permission"] in ("admin", "write"))

        return bool(memory.get_or_set(self.api.key(f"right {self.api.url}{path}"), look_up, RIGHT_KNOWN_FOR_SEC))

    def failed_checks(self, commit: str) -> Iterator[Remark]:
        """GitHub Actions and other apps report check runs, which the combined status leaves out."""
        yield from super().failed_checks(commit)
        path = f"/commits/{commit}/check-runs"
        for run in unless_forbidden(lambda: self.api.get_all(path, "check_runs", filter="latest")) or []:
            if run["conclusion"] in ("failure", "timed_out"):
                details = (run["output"]["title"], run["output"]["summary"], run["html_url"])
                yield failed_check(f"check {run['id']}", run["name"], *details)

    def blind_spot(self) -> str:
        path = f"/commits/{quote(self.api.get()['default_branch'], safe='')}/check-runs"
        if unless_forbidden(lambda: self.api.get(path, per_page=1)) is None:
            return "The token may not read check runs, so failures in GitHub Actions will not reach a task's author."
        return ""


def unless_forbidden(read: Callable[[], Any]) -> Any:
    """Return None for what not every kind of token may read."""
    try:
        return read()
    except ForgeError as error:
        if error.answer in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            return None
        raise
