"""What Paperclip asks of a forge, and the calls that GitHub and Gitea have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from paperclip.delivery.forges.api import Api, ForgeError
from paperclip.lib.http_client import is_web_address
from paperclip.workspaces.mirror import COMMIT_ID

Json = dict[str, Any]


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    is_open: bool
    merge_commit: str  # empty unless it was merged
    base: str
    title: str
    body: str
    created_at: datetime


@dataclass(frozen=True)
class Remark:
    """Something that the author must act on: a review, a comment on a line, or a failed check."""

    key: str
    heading: str
    text: str


def pull_request_of(entry: Json) -> PullRequest:
    # Before a merge, GitHub's merge_commit_sha names a trial merge that is on no branch.
    merge_commit = entry["merge_commit_sha"] if entry["merged_at"] else ""
    if not is_web_address(entry["html_url"]) or (entry["merged_at"] and not COMMIT_ID.fullmatch(merge_commit)):
        raise ValueError("It has no address, or was merged with no commit.")
    return PullRequest(
        number=int(entry["number"]),
        url=entry["html_url"],
        is_open=entry["state"] == "open",
        merge_commit=merge_commit,
        base=entry["base"]["ref"],
        title=entry["title"],
        body=entry["body"] or "",
        created_at=datetime.fromisoformat(entry["created_at"]),
    )


def login_of(entry: Json) -> str:
    """An account that was deleted has no name."""
    return str((entry["user"] or {}).get("login", ""))


def failed_check(key: str, name: str, *details: str | None) -> Remark:
    return Remark(key, f"The check “{name}” failed", "\n".join(filter(None, details)))


class Forge(ABC):
    name: str
    changes_requested: str  # the state of such a review
    status_field: str  # where a commit status has its result

    def __init__(self, api: Api) -> None:
        self.api = api

    @abstractmethod
    def candidates(self, branch: str) -> list[Json]:
        """Return pull requests from a branch of this name, which may be a fork's."""

    @abstractmethod
    def line_comments(self, number: int, reviews: list[Json]) -> list[Json]:
        """Return the comments on a pull request's code."""

    @abstractmethod
    def line_of(self, comment: Json) -> int | None: ...

    @abstractmethod
    def is_trusted(self, entry: Json) -> bool:
        """Whether a review or comment is from a person who may write to the repository, or is a member of it."""

    def get(self, number: int) -> PullRequest:
        return pull_request_of(self.api.get(f"/pulls/{number}"))

    def find(self, branch: str) -> list[PullRequest]:
        """Return the pull requests from this branch of the repository itself."""
        own = (
            one for one in self.candidates(branch) if (one["head"]["repo"] or {}).get("id") == one["base"]["repo"]["id"]
        )
        return [pull_request_of(entry) for entry in own]

    def open(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        return pull_request_of(self.api.send("POST", "/pulls", head=branch, base=base, title=title, body=body))

    def edit(self, number: int, **fields: str) -> PullRequest:
        return pull_request_of(self.api.send("PATCH", f"/pulls/{number}", **fields))

    def review_remarks(self, number: int) -> Iterator[Remark]:
        """An approval asks for nothing, and withdraws what its reviewer said before."""
        reviews = self.api.get_all(f"/pulls/{number}/reviews")
        approved = {login_of(one): one["id"] for one in reviews if one["state"] == "APPROVED"}
        submitted = [one for one in reviews if one["state"] not in ("PENDING", "REQUEST_REVIEW")]
        by_id = {one["id"]: one for one in submitted}

        def counts(entry: Json, review: Json) -> bool:
            is_dismissed = review["state"] == "DISMISSED" or review.get("dismissed")
            is_withdrawn = is_dismissed or review["id"] <= approved.get(login_of(review), 0)
            # Gitea files a reply under the review that it answers.
            return not (is_withdrawn and login_of(entry) == login_of(review)) and self.is_trusted(entry)

        for review in submitted:
            is_request = review["state"] == self.changes_requested
            if (is_request or (review["body"] or "").strip()) and counts(review, review):
                heading = f"{login_of(review)} {'requested changes' if is_request else 'wrote in a review'}"
                yield Remark(f"review {review['id']}", heading, review["body"] or "")
        for comment in self.line_comments(number, submitted):
            if (parent := by_id.get(comment["pull_request_review_id"])) and counts(comment, parent):
                place = ":".join(map(str, filter(None, [comment["path"], self.line_of(comment)])))
                yield Remark(f"comment {comment['id']}", f"{login_of(comment)} wrote on {place}", comment["body"])

    def failed_checks(self, commit: str) -> Iterator[Remark]:
        """The combined status has only the newest result of each check."""
        for status in self.api.get_all(f"/commits/{commit}/status", "statuses"):
            if status[self.status_field] in ("failure", "error"):
                key = f"status {commit} {status['id']}"
                yield failed_check(key, status["context"], status["description"], status["target_url"])

    def require_rights(self) -> None:
        """Raise what can be known to be wrong without opening a pull request."""
        repository = self.api.get()
        if repository["archived"] or not repository.get("has_pull_requests", True):
            raise ForgeError("The repository is archived, or its pull requests are switched off.")
        if not repository.get("permissions", {}).get("push", True):
            raise ForgeError("The token's account may not write to the repository.")
        self.api.get("/pulls", **{self.api.size_parameter: 1})

    def blind_spot(self) -> str:
        """Say what would not be relayed with this token."""
        return ""
