"""The landing gate of a project that lands by pull request. Each job looks once, and says when to look again."""

import contextlib
from collections.abc import Callable
from datetime import timedelta
from http import HTTPStatus

from django.utils import timezone

from paperclip.delivery.checking import FINISH_AGAIN, describe_conflict, merge_task
from paperclip.delivery.forges.api import ForgeError
from paperclip.delivery.forges.base import PullRequest
from paperclip.delivery.pull_request_state import Tracked, ask_forge, waiting_out_outages
from paperclip.delivery.pull_request_text import MAX_REMARKS, describe_remarks, title_and_body
from paperclip.delivery.work import Work, hold
from paperclip.lib.errors import Refusal
from paperclip.lib.text import digest
from paperclip.workspaces.git import ask_git
from paperclip.workspaces.mirror import MergeConflict, Target
from paperclip.workspaces.progress import Stopped
from tasks.models import TaskBranch
from tasks.services import gates, pull_requests

SHORTEST_DELAY, LONGEST_DELAY = timedelta(seconds=15), timedelta(minutes=5)
# The delay is this part of the time for which the task has waited.
BACK_OFF = 0.1
CANNOT_BE_DONE = (HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY, HTTPStatus.PRECONDITION_FAILED)

Approval = Callable[[Work, TaskBranch, Target, str], bool]


def follow_pull_request(work: Work, branch: TaskBranch, destination: Target, is_still_approved: Approval) -> None:
    gate = Gate(work, branch, destination)
    try:
        with waiting_out_outages(work, [branch]):
            pull = gate.look()
            if gate.has_merged(pull, destination):
                gate.end()
            elif gate.may_go_on(pull) and is_still_approved(work, branch, destination, gate.accepted_tip()):
                gate.follow(gate.opened(pull))
    except Stopped:
        raise
    except Refusal as error:
        # The other tasks of this job are not held with it.
        hold([branch], work.source.mask.apply(error.message))


class Gate(Tracked):
    def __init__(self, work: Work, branch: TaskBranch, destination: Target) -> None:
        super().__init__(work, branch)
        self.destination = destination

    @property
    def tip(self) -> str:
        return self.mirror.tip(self.branch.name)

    def end(self) -> None:
        try:
            has_more = bool(self.work.slowly(lambda: self.with_merge(self.branch.head)))
        except MergeConflict:
            has_more = True
        if has_more:
            gates.check_again(self.ticket, "Its pull request was merged without its newest work, which gets a new one.")
        else:
            self.finish(self.destination)

    def may_go_on(self, pull: PullRequest | None) -> bool:
        """A person has closed the pull request or changed its target. That is undone only after the Board answers."""
        branch, target = self.branch, self.destination.branch
        if not pull or (pull.is_open and pull.base == target):
            self.state.pop("heldInRound", None)
            return True
        has_head = bool(self.mirror.commit(branch.head))
        if has_head and self.mirror.contains(self.destination.commit, branch.head):
            return True  # Someone merged it with git.
        if self.state.get("heldInRound", branch.round) != branch.round:
            if has_head and not self.tip:
                self.work.slowly(lambda: self.mirror.push(branch.name, branch.head, ""))
            return True
        self.store(heldInRound=branch.round)
        what = f"goes to {pull.base}, not to {target}" if pull.is_open else "was closed without a merge"
        what = f"was merged into {pull.base}, not into {target}" if pull.merge_commit else what
        ways = f"To offer the same work to {target} again, answer here. Or request changes, or cancel the task."
        gates.hold(self.ticket, f"Its pull request {what}: {pull.url}\n\n{ways}", digest(pull.number, what))
        return False

    def accepted_tip(self) -> str:
        """“Update branch” adds only the target's own commits, by a merge or a rebase, so it needs no new review."""
        mirror, head, tip = self.mirror, self.branch.head, self.tip
        if tip and tip != head and mirror.commit(head):
            base = ask_git(mirror.path, "merge-base", self.destination.commit, tip)
            with contextlib.suppress(MergeConflict):
                expected = merge_task(self.work, self.branch, base) if base else head
                if ask_git(mirror.path, "diff", "--quiet", expected, tip) is not None:
                    return tip
        return head

    def opened(self, pull: PullRequest | None) -> PullRequest:
        """Return the task's pull request, open and with its present text. Text that a person wrote there stays."""
        name, target = self.branch.name, self.destination.branch
        title, body = title_and_body(self.branch, self.work.source.mask)
        if pull and not (pull.is_open and pull.base == target):
            pull = self.restored(pull)
        if pull is None:
            pull = ask_forge(self.work, lambda forge: forge.open(name, target, title, body))
        elif (pull.title, pull.body) != (title, body) and digest(pull.title, pull.body) == self.state.get("written"):
            number = pull.number
            pull = ask_forge(self.work, lambda forge: forge.edit(number, title=title, body=body))
        if (pull.title, pull.body) == (title, body):
            self.state["written"] = digest(title, body)
        self.state.pop("heldInRound", None)
        self.state["head"] = self.branch.head
        self.record(pull)
        return pull

    def restored(self, pull: PullRequest) -> PullRequest | None:
        """Return None if it cannot be opened again, as on GitHub after its branch was rewritten."""
        target = self.destination.branch
        if not pull.merge_commit and (pull.is_open or pull.base == target):
            change = {"base": target} if pull.is_open else {"state": "open"}
            try:
                return ask_forge(self.work, lambda forge: forge.edit(pull.number, **change))
            except ForgeError as error:
                if pull.is_open or error.answer not in CANNOT_BE_DONE:
                    raise
        self.forget()
        return None

    def follow(self, pull: PullRequest) -> None:
        """Send the author all that is new in one comment, or wait."""
        tip, relayed = self.tip, self.state.get("relayed", [])
        found = ask_forge(self.work, lambda forge: [*forge.review_remarks(pull.number), *forge.failed_checks(tip)])
        new = [remark for remark in found if remark.key not in relayed][:MAX_REMARKS]
        parts = [describe_remarks(pull.url, new, self.work.source.mask)] if new else []
        try:
            merge_task(self.work, self.branch, self.destination.commit, tip)
            ending = f"Deal with each of these. {FINISH_AGAIN}" if new else ""
        except MergeConflict as conflict:
            ending = describe_conflict(self.destination.branch, conflict)
        if ending:
            state = self.state | {"relayed": [*relayed, *(remark.key for remark in new)]}
            pull_requests.relay(self.ticket, state, "\n\n".join([*parts, ending]))
        else:
            age = timezone.now() - (self.branch.submitted_at or timezone.now())
            gates.wait(self.ticket, min(max(age * BACK_OFF, SHORTEST_DELAY), LONGEST_DELAY))
