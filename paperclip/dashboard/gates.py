"""The steps of a task's code on its way to the target, in words: commits, check, review and landing."""

from dataclasses import dataclass
from datetime import datetime

from agents.models import Activity
from goals.models import Land, Project
from tasks.models import CheckStatus, Delivery, Status, Task
from tasks.models.branches import TASK_BRANCHES, short

# These are the names of icons.
AHEAD, NOW, PASSED, FAILED, HELD, SKIPPED = "todo", "in_progress", "done", "failed", "warning", "backlog"
CHECK_SYMBOLS: dict[str, str] = {CheckStatus.RUNNING: NOW, CheckStatus.PASSED: PASSED, CheckStatus.INTERRUPTED: HELD}
PAST_REVIEW = (Delivery.LANDING, Delivery.LANDED, Delivery.ON_BRANCH)


@dataclass(frozen=True)
class Gate:
    name: str
    symbol: str
    text: str
    at: datetime | None = None


def commit_gate(task: Task) -> Gate:
    count = task.branch.commit_count
    is_handed_in = task.status in (Status.IN_REVIEW, Status.DONE) or task.branch.landed_at
    state = "" if is_handed_in else ", cancelled" if task.is_closed else ", not handed in"
    return Gate("Work", PASSED if is_handed_in else AHEAD, f"{count:,} commit{'s' * (count != 1)}{state}")


def check_gate(task: Task, project: Project | None) -> Gate:
    branch, check = task.branch, task.branch.latest_check
    if branch.is_waived:
        return Gate("Check", HELD, "Waived")
    if task.delivery == Delivery.CHECKS:
        if task.is_escalated:
            return Gate("Check", HELD, "Held up", task.waiting_since)
        if not (check and branch.submitted_at and check.created_at >= branch.submitted_at):
            return Gate("Check", AHEAD, "Waiting for its check")
    if check:
        symbol = CHECK_SYMBOLS.get(check.status, FAILED)
        if check.finished_at is None:
            return Gate("Check", symbol, "Running, started", check.created_at)
        return Gate("Check", symbol, check.get_status_display(), check.finished_at)
    if task.delivery or not (project and project.check_command.strip()):
        return Gate("Check", SKIPPED, "Not checked")
    return Gate("Check", AHEAD, "When it is handed in")


def review_gate(task: Task, you: str) -> Gate:
    if task.delivery == Delivery.REVIEW:
        return Gate("Review", "in_review", f"Waits on {task.waiting_agent or you}")
    if task.delivery in PAST_REVIEW:
        approvals = Activity.objects.filter(entity_id=task.id, action="issue.stage_approved").order_by("-id")
        name = approvals.filter(details__commit=task.branch.head).values_list("actor_name", flat=True).first()
        return Gate("Review", PASSED, f"Approved by {name}") if name else Gate("Review", SKIPPED, "None was needed")
    if task.review_outcome == "changes_requested" and not task.delivery:
        return Gate("Review", HELD, "Changes requested")
    return Gate("Review", AHEAD, "After the check, if needed")


def landing_gate(task: Task, project: Project | None) -> Gate:
    branch = task.branch
    if branch.landed_at:
        return Gate("Landing", PASSED, f"Landed on {branch.target} as {short(branch.landed_commit)}", branch.landed_at)
    if task.delivery == Delivery.ON_BRANCH:
        return Gate("Landing", PASSED, "Left on its branch")
    if task.delivery != Delivery.LANDING:
        way = Land.MERGE if branch.target.startswith(TASK_BRANCHES) else project.land if project else Land.BRANCH
        plans: dict[str, str] = {Land.MERGE: f"To be merged into {branch.target}", Land.PULL_REQUEST: "By pull request"}
        return Gate("Landing", AHEAD, "Not landed" if task.is_closed else plans.get(way, "It stays on its branch"))
    if task.is_escalated:
        return Gate("Landing", HELD, "Held up", task.waiting_since)
    if task.has_open_pull_request:
        return Gate("Landing", NOW, "Its pull request is open")
    if branch.latest_check and branch.latest_check.finished_at is None:
        return Gate("Landing", NOW, f"Being checked together with {branch.target}")
    return Gate("Landing", AHEAD, f"In the queue for {branch.target}")
