"""The merge queue. The target moves only to a commit that passed the check, and only if nobody has moved it meanwhile.

Nothing here remembers a half-done landing. A task has landed if the target has its commit, so after a crash the next
worker finds out from git what is left to do.
"""

from dataclasses import dataclass

from django.utils import timezone

from goals.models import Land
from paperclip.delivery.checking import (
    FINISH_AGAIN,
    arrival_of,
    has,
    hold_for_red_target,
    merge_task,
    red_cause,
    return_conflict,
)
from paperclip.delivery.checks import (
    FAILURE_KNOWN_FOR,
    check_base,
    check_commit,
    describe_failure,
    known_result,
    subject_of,
)
from paperclip.delivery.pull_requests import follow_pull_request
from paperclip.delivery.targets import TargetMoved, drop_abandoned_carrier, move_target
from paperclip.delivery.work import Work, hold, ticket_of
from paperclip.lib.text import digest
from paperclip.workspaces.mirror import MergeConflict, Target
from paperclip.workspaces.progress import Stopped, WorkspaceError
from paperclip.workspaces.sources import destination_of
from tasks.models import Check, TaskBranch
from tasks.models.branches import TASK_BRANCHES
from tasks.queries.lineage import lineage_of
from tasks.services import gates


@dataclass(frozen=True)
class Step:
    branch: TaskBranch
    commit: str  # the target with this task, and those before it in the queue


def land_queue(work: Work, branches: list[TaskBranch]) -> None:
    """Land what can land now. Tasks that this leaves in the queue get a job of their own at once."""
    target, ready = work.fetch_target(), []
    work.slowly(lambda: drop_abandoned_carrier(work.mirror))
    for branch in branches:
        if work.lease.must_stop():
            raise Stopped
        lineage = lineage_of(branch.task)
        destination = destination_of(work.mirror, lineage, target)
        way = Land.MERGE if lineage.parents else work.project.land
        if way == Land.PULL_REQUEST and destination.branch:
            follow_pull_request(work, branch, destination, is_still_approved)
            continue
        if not is_still_approved(work, branch, destination):
            continue
        if way == Land.BRANCH:
            leave_on_branch(work, branch)
        elif not destination.branch:
            hold(
                [branch],
                f"The project's target, “{work.project.workspace_ref}”, is not a branch, so nothing can land on it.",
            )
        else:
            ready.append((branch, destination))
    if ready:
        merge_queue(work, [branch for branch, _ in ready], ready[0][1], target.commit)


def leave_on_branch(work: Work, branch: TaskBranch) -> None:
    check = branch.latest_check
    is_checked = check and work.mirror.commit(check.commit) and check.subject == subject_of(work, check.commit)
    if is_checked or branch.is_waived or not work.project.check_command.strip():
        gates.leave_on_branch(ticket_of(branch))
    else:
        gates.check_again(ticket_of(branch), "The project's check has changed, so it is checked and reviewed again.")


def is_still_approved(work: Work, branch: TaskBranch, destination: Target, same_work: str = "") -> bool:
    """Return whether what would land is what was checked and shown. If not, the task has been dealt with.

    `same_work` is another commit that its branch may be at.
    """
    mirror, ticket, tip = work.mirror, ticket_of(branch), work.mirror.tip(branch.name)
    landed, left_out = arrival_of(mirror, branch, destination)
    if landed and not left_out:
        gates.record_landing(ticket, branch.head, destination.branch, landed)
    elif not tip:
        hold([branch], f"Its branch {branch.name} was deleted. Push {branch.head} there again, or request changes.")
    elif tip not in (branch.head, same_work):
        gates.check_again(ticket, "Its branch has new commits, so it is checked and reviewed again.")
    elif destination.branch != branch.target or not has_same_base(work, branch, destination):
        reason = "Its target has been changed or rewritten, or has gained some of its commits"
        gates.check_again(ticket, f"{reason}, so it is checked and reviewed again.")
    elif branch.protected_paths != work.project.protected_paths:
        gates.check_again(ticket, "The project's protected paths have changed, so it is checked and reviewed again.")
    else:
        return True
    return False


def has_same_base(work: Work, branch: TaskBranch, destination: Target) -> bool:
    """From another base, a merge would make another change than the one that was shown."""
    if work.project.land == Land.BRANCH and not branch.target.startswith(TASK_BRANCHES):
        return has(work.mirror, destination.commit, branch.base) and not has(
            work.mirror, destination.commit, branch.head
        )
    return work.mirror.bases(destination.commit, branch.head) == [branch.base]


def merge_queue(work: Work, branches: list[TaskBranch], destination: Target, trusted: str) -> None:
    is_checked = bool(work.project.check_command.strip())
    for branch in list(branches) if is_checked else []:
        if branch.trouble == digest(*(cause := red_cause(work, branch, destination))):
            hold([branch], "It waits for its target to pass the check.", *cause)
            branches.remove(branch)
    # A waived change lands alone, so that no other gets past the check with it.
    waived = [branch for branch in branches if branch.is_waived][:1] if is_checked else []
    # On a target that fails by itself every batch would be split, so each task is tried alone: it may be the mending.
    known = known_result(work, destination.commit, timezone.now() - FAILURE_KNOWN_FOR) if is_checked else None
    # So is a task that is in trouble, because that may be its own.
    is_alone = (known and not known.has_passed) or any(branch.trouble for branch in branches)
    batch = branches[:1] if is_alone else branches
    if not (steps := merged_steps(work, waived or batch, destination)):
        return
    work.lease.working_for = [ticket_of(step.branch) for step in steps]
    if waived or not is_checked:
        land(work, steps, destination, None)
    elif (check := check_steps(work, steps, trusted)).has_passed:
        land(work, steps, destination, check)
    else:
        split(work, steps, destination, trusted, check)


def merged_steps(work: Work, branches: list[TaskBranch], destination: Target) -> list[Step]:
    """A task that conflicts only with others in the queue waits for the next round, because those may yet fail."""
    steps: list[Step] = []
    for branch in branches:
        # If it shares commits with one before it, the merge would not be the change that was shown.
        if steps and work.mirror.bases(steps[-1].commit, branch.head) != [branch.base]:
            continue
        try:
            steps.append(Step(branch, merge_task(work, branch, steps[-1].commit if steps else destination.commit)))
        except MergeConflict as conflict:
            if not steps:
                return_conflict(branch, destination.branch, conflict)
    return steps


def check_steps(work: Work, steps: list[Step], trusted: str) -> Check:
    return check_commit(work, steps[-1].commit, trusted, [step.branch for step in steps])


def split(work: Work, steps: list[Step], destination: Target, trusted: str, failed: Check) -> None:
    """Find a task that fails on top of those before it, which pass. They land, and it is returned."""
    good, bad, passed = 0, len(steps), None
    while bad - good > 1:
        middle = (good + bad) // 2
        if (check := check_steps(work, steps[:middle], trusted)).has_passed:
            good, passed = middle, check
        else:
            bad, failed = middle, check
    culprit = steps[good].branch
    if good:
        if not land(work, steps[:good], destination, passed):
            return
    elif not (base := check_base(work, destination.commit, trusted, failed, culprit)).has_passed:
        # Only this task is held, because another in the queue may be the one that mends the target.
        hold_for_red_target(culprit, work, destination, base, failed)
        return
    how = f"Run `git merge origin/{destination.branch}`, which is already fetched, and mend it. {FINISH_AGAIN}"
    reason = f"It has not landed, because it fails together with what is now on {destination.branch}."
    gates.send_back(ticket_of(culprit), f"{reason} {describe_failure(failed)}\n\n{how}", failed)


def land(work: Work, steps: list[Step], destination: Target, check: Check | None) -> bool:
    """Return False if a task or the target has changed, so that the round must start again."""
    work.confirm()
    if not all(gates.may_land(ticket_of(step.branch)) for step in steps):
        return False
    work.lease.working_for = []
    try:
        work.slowly(lambda: move_target(work.mirror, destination, steps[-1].commit))
    except (TargetMoved, Stopped):
        return False
    except WorkspaceError as error:
        work.hold_for(error, [step.branch for step in steps])
        return False
    for step in steps:
        gates.record_landing(ticket_of(step.branch), step.branch.head, destination.branch, step.commit, check)
    return True
