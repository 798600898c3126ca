"""Gitea, and Forgejo, which has the same API."""

from functools import cached_property

from paperclip.delivery.forges.api import PAGE_SIZE, Api, ForgeError
from paperclip.delivery.forges.base import Forge, Json, login_of

MAX_REVIEWS = 200


class Gitea(Forge):
    name, changes_requested, status_field = "Gitea", "REQUEST_CHANGES", "status"

    def __init__(self, url: str, token: str, timeout_sec: float) -> None:
        super().__init__(Api(url, {"Authorization": f"token {token}"}, "limit", timeout_sec))

    def candidates(self, branch: str) -> list[Json]:
        """Gitea cannot filter by branch. Once a branch is deleted, only `label` still has its name."""
        still_open = self.api.get_all("/pulls", state="open")
        just_closed = self.api.get("/pulls", state="closed", sort="recentupdate", limit=PAGE_SIZE)
        return [entry for entry in (*still_open, *just_closed) if entry and entry["head"]["label"] == branch]

    def line_comments(self, number: int, reviews: list[Json]) -> list[Json]:
        commented = [review["id"] for review in reviews if review["comments_count"]]
        if len(commented) > MAX_REVIEWS:
            raise ForgeError(f"Its pull request has more than {MAX_REVIEWS} reviews, which is more than is read.")
        lists = [self.api.get(f"/pulls/{number}/reviews/{int(one)}/comments") for one in commented]
        return [comment for comments in lists for comment in comments if not comment["resolver"]]

    def line_of(self, comment: Json) -> int | None:
        """These are lines of the new file and of the old one, where GitHub's fields of the same names are not."""
        return comment.get("position") or comment.get("original_position")

    @cached_property
    def writers(self) -> set[str]:
        """Only an admin may ask for a person's rights. But anyone may ask who can be assigned, which needs them."""
        return {user["login"] for user in self.api.get("/assignees")}

    def is_trusted(self, entry: Json) -> bool:
        return login_of(entry) in self.writers
