"""One task's pull request: finding it, remembering it, and what its merge means for the task's branch.

`TaskBranch.pull_request` has these keys:

- `repository`, `number`, `url` and `isOpen` say which it is. `after` is the number of the task's one before it.
- `head` is the task's last commit that it was seen open with, and `mergeCommit` is what its merge made.
- `written` is a digest of the text that Paperclip gave it, and `relayed` names what the author has been sent.
- `heldInRound` is the round in which the Board was asked about it. `outage` says why the forge is waited for.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from goals.models import Land
from paperclip.delivery.forges.api import ForgeError, Unavailable
from paperclip.delivery.forges.base import Forge, PullRequest
from paperclip.delivery.forges.discovery import forge_of, reading_replies
from paperclip.delivery.work import Work, ticket_of
from paperclip.workspaces.git import ask_git
from paperclip.workspaces.mirror import MergeConflict, Target
from paperclip.workspaces.progress import Stopped, WorkspaceError
from tasks.models import TaskBranch
from tasks.services import gates, pull_requests

T = TypeVar("T")


def ask_forge(work: Work, question: Callable[[Forge], T]) -> T:
    def ask() -> T:
        with reading_replies():
            return question(forge_of(work.mirror.repository))

    return work.slowly(ask)


@contextlib.contextmanager
def waiting_out_outages(work: Work, branches: list[TaskBranch]) -> Iterator[None]:
    try:
        try:
            yield
        except WorkspaceError as error:
            # Git does not say whether its failure will pass, so the host's API is asked whether it is there.
            if work.project.land == Land.PULL_REQUEST and not isinstance(error, Stopped):
                with contextlib.suppress(ForgeError):
                    ask_forge(work, lambda forge: forge.api.get())
            raise
    except Unavailable as outage:
        for branch in branches:
            pull_requests.wait_for_forge(ticket_of(branch), outage.delay, work.source.mask.apply(str(outage)))


class Tracked:
    def __init__(self, work: Work, branch: TaskBranch) -> None:
        self.work, self.branch, self.mirror, self.ticket = work, branch, work.mirror, ticket_of(branch)
        is_ours = branch.pull_request.get("repository") == self.mirror.repository.key
        self.state: dict[str, Any] = dict(branch.pull_request) if is_ours else {}
        self.state.pop("outage", None)

    def store(self, note: str = "", **values: Any) -> None:
        self.state |= values
        if self.state != self.branch.pull_request and not pull_requests.store(self.ticket, dict(self.state), note):
            raise Stopped
        self.branch.pull_request = dict(self.state)

    def record(self, pull: PullRequest | None) -> PullRequest | None:
        if pull is None:
            self.store()
        else:
            note = f"Its pull request is {pull.url}" * (pull.number != self.state.get("number"))
            self.store(
                note, repository=self.mirror.repository.key, number=pull.number, url=pull.url, isOpen=pull.is_open
            )
        return pull

    def forget(self) -> None:
        """The task's next pull request is a new one."""
        self.state = {"repository": self.state["repository"], "after": self.state["number"]}
        self.store()

    def look(self) -> PullRequest | None:
        """Return the task's pull request as it is now. One that is not on record is found by its branch."""
        number, name, since = self.state.get("number"), self.branch.name, self.branch.task.created_at
        known = ask_forge(self.work, lambda forge: forge.get(number)) if number else None
        if known and (known.is_open or known.merge_commit):
            return self.record(known)
        after = number or self.state.get("after", 0)
        # A closed one from before the task existed is another installation's, whose tasks had the same names.
        found = [
            pull
            for pull in ask_forge(self.work, lambda forge: forge.find(name))
            if pull.is_open or (pull.number > after and pull.created_at >= since.replace(microsecond=0))
        ]
        if found and known:
            self.forget()
        return self.record(max(found, key=lambda pull: (pull.is_open, pull.number), default=known))

    def has_merged(self, pull: PullRequest | None, destination: Target) -> bool:
        if pull and pull.merge_commit and pull.base == destination.branch:
            self.store(mergeCommit=pull.merge_commit)
        return "mergeCommit" in self.state

    def with_merge(self, head: str) -> str:
        """Return a commit that has both `head` and the merge, or "" if the merge has all of its work.

        Git does not know that a squashed or rebased commit holds the old ones, and would show them as new again. So
        a commit is made that has both as parents, and that is merged in. It raises MergeConflict.
        """
        mirror, merged, ref = self.mirror, self.state["mergeCommit"], f"refs/pull/{self.state['number']}/head"
        # The branch may have moved or gone since, but both forges keep what was merged under this name.
        mirror.fetch("+refs/heads/*:refs/heads/*", f"+{ref}:{ref}")
        if not mirror.commit(merged):
            raise Unavailable(f"{mirror.repository} does not have the commit {merged} of the merge yet.")
        if head in ("", self.state.get("head")):
            return ""
        if not mirror.commit(head):
            raise WorkspaceError(f"Its pull request was merged without {head}. Push that to {self.branch.name} again.")
        message, link = f"Merge what has landed of {self.branch.name}", merged
        if not (mirror.contains(merged, mirror.commit(ref)) or mirror.contains(head, merged)):
            link = mirror.git("commit-tree", "-p", merged, "-p", ref, "-m", message, f"{merged}^{{tree}}")
        joined = mirror.merge(head, link, message)
        return "" if ask_git(mirror.path, "diff", "--quiet", merged, joined) is not None else joined

    def finish(self, destination: Target) -> None:
        gates.record_landing(self.ticket, self.branch.head, destination.branch, self.state["mergeCommit"])


def head_to_check(work: Work, branch: TaskBranch, destination: Target, *, is_subtask: bool) -> str | None:
    """Return the commit that has what is new since any merge of the task's pull request, or None if it is done now."""
    tracked, tip = Tracked(work, branch), work.mirror.tip(branch.name)
    tracked.store()
    head, has_own = tip or branch.head, work.project.land == Land.PULL_REQUEST and not is_subtask
    is_asked = head and has_own and "mergeCommit" not in tracked.state
    if not tracked.has_merged(tracked.look() if is_asked else None, destination):
        return tip
    try:
        joined = work.slowly(lambda: tracked.with_merge(head))
    except MergeConflict:
        joined = head  # The caller reports its conflict with the target.
    if joined:
        if joined != tip:
            work.slowly(lambda: work.mirror.push(branch.name, joined, tip))
        tracked.forget()
    elif not branch.landed_at:
        tracked.finish(destination)
        return None
    return joined
