"""The first two gates: that all of a task's work is on its branch, and that the check passes there."""

from datetime import timedelta

from goals.models import Land
from paperclip.delivery.checks import check_base, check_commit, describe_failure, subject_of
from paperclip.delivery.pull_request_state import head_to_check
from paperclip.delivery.work import Work, hold, ticket_of
from paperclip.lib.text import digest
from paperclip.workspaces.clones import Clone
from paperclip.workspaces.mirror import MergeConflict, Mirror, Target
from paperclip.workspaces.reporting import collect_and_report
from paperclip.workspaces.snapshots import Unrelated, take_snapshot
from paperclip.workspaces.sources import destination_of
from tasks.models import Check, TaskBranch
from tasks.models.branches import short
from tasks.queries.lineage import Lineage, lineage_of
from tasks.services import gates
from tasks.services.branches import Snapshot, close_workspace, uncollected_runs
from tasks.services.gates import listed

LOOK_AGAIN = timedelta(seconds=5)
FINISH_AGAIN = "Then commit, and mark the task done again."


def check_task(work: Work, branch: TaskBranch) -> None:
    lineage, ticket, mirror = lineage_of(branch.task), ticket_of(branch), work.mirror
    work.lease.working_for = [ticket]
    if not is_collected(work, branch, lineage):
        gates.wait(ticket, LOOK_AGAIN)
        return
    if branch.author_run_id and (branch.uncommitted or branch.stray):
        gates.send_back(ticket, describe_leftovers(branch))
        return
    target = work.fetch_target()
    destination, head = destination_of(mirror, lineage, target), mirror.tip(branch.name)
    if branch.author_run_id and branch.collected and not is_pushed(work, branch, head):
        return
    if (unmerged := head_to_check(work, branch, destination, is_subtask=bool(lineage.parents))) is None:
        return
    is_merged = bool(lineage.parents) or work.project.land != Land.BRANCH
    if is_merged and unmerged and not (unmerged := with_one_base(work, branch, destination, unmerged)):
        return
    try:
        snapshot = work.slowly(
            lambda: take_snapshot(mirror, destination, unmerged, work.project.protected_paths, work.source.mask)
        )
    except Unrelated as error:
        gates.send_back(ticket, f"{error.message} Start again from that branch. {FINISH_AGAIN}")
        return
    if branch.landed_at and not has(mirror, destination.commit, branch.landed_commit):
        gates.note_merge(ticket, "")
        branch.set(landed_commit="", landed_at=None)
    if not snapshot.head:
        pass_without_changes(work, branch, destination, snapshot)
        return
    gates.show_changes(ticket, snapshot)
    branch.set(head=snapshot.head, base=snapshot.base)
    if is_merged and merged_or_returned(work, branch, destination.commit, destination.branch) is None:
        return
    if branch.is_waived or not work.project.check_command.strip():
        gates.pass_checks(ticket, has_changes=True, note=describe_kept_files(branch))
    else:
        check_changes(work, branch, destination, target.commit)


def is_collected(work: Work, branch: TaskBranch, lineage: Lineage) -> bool:
    """If the author's worker died or could not push, its clone is collected now, if it is on this machine.

    A clone that is here from an earlier run does not have that work.
    """
    mirror, awaited = work.mirror, uncollected_runs(branch)
    clone = Clone(mirror.repository, lineage.identifier).load()
    could_not_push = branch.collected and clone.exists and mirror.commit(branch.collected)
    if could_not_push or any(str(run_id) in clone.record.run_ids for run_id in awaited):
        found = work.slowly(lambda: collect_and_report(clone, work.source, lineage))
        close_workspace(branch.task_id, None, found)
        branch.set(uncommitted=found[0].uncommitted, stray=found[0].stray, collected=found[0].unpushed)
        awaited -= set(found[0].run_ids)
    return not awaited


def with_one_base(work: Work, branch: TaskBranch, destination: Target, head: str) -> str:
    """Return the commit to check, or "" if the task was sent back.

    With several bases, a merge can change what a diff from any one of them does not show. So the target is merged in.
    """
    if len(work.mirror.bases(destination.commit, head)) < 2:
        return head
    if merged := merged_or_returned(work, branch, destination.commit, destination.branch, head):
        work.slowly(lambda: work.mirror.push(branch.name, merged, head))
    return merged or ""


def describe_leftovers(branch: TaskBranch) -> str:
    parts = [f"It is not done, because some of its work is not on {branch.name}."]
    if branch.uncommitted:
        parts += [
            "These files are not committed. Commit them, delete them or add them to .gitignore:",
            listed(branch.uncommitted),
        ]
    if branch.stray:
        parts += [
            "There are commits in these places. Merge them into the branch, or delete them:",
            listed(branch.stray),
        ]
    return "\n\n".join([*parts, "Then mark the task done again."])


def describe_kept_files(branch: TaskBranch) -> str:
    """A person cannot commit in an agent's workspace, so what is left there does not stop their work."""
    left = [*branch.uncommitted, *branch.stray]
    return f"An agent left these in the task's workspace. They stay there, and do not land:\n\n{listed(left)}" * bool(
        left
    )


def is_pushed(work: Work, branch: TaskBranch, tip: str) -> bool:
    """The author's commit could not be pushed after its run. Find out whose trouble that is."""
    mirror, commit = work.mirror, work.mirror.commit(branch.collected)
    if commit and tip and mirror.contains(tip, commit):
        return True
    if commit and tip and merged_or_returned(work, branch, tip, branch.name, commit) is None:
        return False
    refused = f"Its commits could not be pushed to {branch.name} in {mirror.repository}."
    safe = "They are safe on its author's worker, and the log of its last run says why."
    hold([branch], f"{refused} {safe} If you have that branch checked out, switch to another.")
    return False


def has(mirror: Mirror, tip: str, commit: str) -> bool:
    return bool(commit and mirror.commit(commit)) and mirror.contains(tip, commit)


def arrival_of(mirror: Mirror, branch: TaskBranch, destination: Target) -> tuple[str, list[str]]:
    """Return the commit with which the task's commits reached the target, if they have, and the files left out there.

    Another branch can take in these commits and undo them, which no diff of it shows.
    """
    if not has(mirror, destination.commit, branch.head):
        return "", []
    commit = mirror.first_with(destination.commit, branch.head)
    return commit, sorted(mirror.changed_paths(branch.base, branch.head) - mirror.changed_paths(branch.base, commit))


def pass_without_changes(work: Work, branch: TaskBranch, destination: Target, snapshot: Snapshot) -> None:
    """The branch adds nothing to its target. If it once did, find out where that work has gone."""
    ticket, is_owed = ticket_of(branch), bool(branch.head) and not branch.landed_at
    commit, left_out = arrival_of(work.mirror, branch, destination) if is_owed else ("", [])
    if is_owed and branch.author_run_id and not commit and not work.mirror.tip(branch.name):
        advice = f"Push {branch.head} there again. To finish the task without that work, take it over."
        hold([branch], f"Its branch {branch.name} is not in {work.mirror.repository} any more. {advice}")
        return
    if commit and not left_out:
        gates.note_merge(ticket, commit)
    gates.show_changes(ticket, snapshot)
    if left_out and branch.author_run_id:
        reason = (
            f"Its commits reached {destination.branch} in {short(commit)}, but without their changes to these files:"
        )
        how = f"Run `git merge origin/{destination.branch}`, and make again what is still needed. {FINISH_AGAIN}"
        gates.send_back(ticket, f"{reason}\n\n{listed(left_out)}\n\n{how}")
    else:
        gates.pass_checks(ticket, has_changes=False, note=describe_kept_files(branch))


def merged_or_returned(work: Work, branch: TaskBranch, onto: str, name: str, head: str = "") -> str | None:
    """Return the merge of the task's work into a commit. If they conflict, the task is sent back."""
    try:
        return merge_task(work, branch, onto, head)
    except MergeConflict as conflict:
        return_conflict(branch, name, conflict)
        return None


def merge_task(work: Work, branch: TaskBranch, onto: str, head: str = "") -> str:
    message = f"Merge {branch.task.identifier}: {branch.task.title}"
    return work.slowly(lambda: work.mirror.merge(onto, head or branch.head, message))


def return_conflict(branch: TaskBranch, name: str, conflict: MergeConflict) -> None:
    gates.send_back(ticket_of(branch), describe_conflict(name, conflict))


def describe_conflict(name: str, conflict: MergeConflict) -> str:
    how = f"Run `git merge origin/{name}`, which is already fetched, and resolve them. {FINISH_AGAIN}"
    return f"It conflicts with {name} in these files:\n\n{listed(conflict.files)}\n\n{how}"


def check_changes(work: Work, branch: TaskBranch, destination: Target, trusted: str) -> None:
    ticket, cause = ticket_of(branch), red_cause(work, branch, destination)
    if branch.trouble == digest(*cause):
        hold([branch], "It waits for its target to pass the check.", *cause)
        return
    check = check_commit(work, branch.head, trusted, [branch])
    if check.has_passed:
        gates.pass_checks(ticket, has_changes=True, note=describe_kept_files(branch))
        return
    base = check_base(work, branch.base, trusted, check, branch)
    if not base.has_passed and destination.commit != branch.base:
        # It started from a commit that fails by itself. The target may have been mended since.
        if (merged := merged_or_returned(work, branch, destination.commit, destination.branch)) is None:
            return
        if (check := check_commit(work, merged, trusted, [branch])).has_passed:
            note = (
                f"It started from a commit that fails the check. It passes together with today's {destination.branch}."
            )
            gates.pass_checks(ticket, has_changes=True, note=note)
            return
        base = check_base(work, destination.commit, trusted, check, branch)
    if base.has_passed:
        gates.send_back(ticket, f"{describe_failure(check)}\n\nMend it. {FINISH_AGAIN}", check)
    else:
        hold_for_red_target(branch, work, destination, base, check)


def red_cause(work: Work, branch: TaskBranch, destination: Target) -> tuple[object, ...]:
    """While these stay the same, checking again would only give the same result."""
    return branch.head, subject_of(work, destination.commit), work.project.check_timeout_sec


def hold_for_red_target(branch: TaskBranch, work: Work, destination: Target, base: Check, check: Check) -> None:
    name = destination.branch or short(destination.commit)
    reason = f"The check fails on {name} by itself, so this is not the author's to mend."
    advice = f"Mend {name} or the project's commands, or let this task land despite its check."
    hold([branch], f"{reason} {advice}\n\n{describe_failure(base)}", *red_cause(work, branch, destination), check=check)
