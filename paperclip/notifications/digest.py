"""The daily digest: what needs the Board, what is stuck and on whom, what was done, and how the goals stand."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Min, OuterRef, QuerySet, Subquery
from django.utils import timezone
from django.utils.timesince import timesince

from agents.actor import person_name
from agents.models import Agent, AgentStatus, Company, CompanyStatus, Notice
from goals.models import GoalStatus
from paperclip.lib.db.compiled import compiled
from paperclip.lib.db.locking import in_transaction
from paperclip.lib.jobs import process_each
from paperclip.lib.text import excerpt
from paperclip.notifications.models import Digest
from tasks.models import WITH_BOARD, Party, Status, Task, WaitReason
from tasks.queries.code_summary import code_words, delivery_words, light_branches
from tasks.queries.goal_progress import progress_of

LINES_PER_SECTION = 8


@compiled
def subscribers() -> QuerySet[Company]:
    last_day = Digest.objects.filter(company=OuterRef("id")).order_by("-day").values("day")[:1]
    wanted = Company.objects.filter(
        status=CompanyStatus.ACTIVE, digest_time__isnull=False, channels__enabled=True, channels__events=[]
    )
    return wanted.only("timezone", "digest_time").annotate(
        last_day=Subquery(last_day), subscribed_at=Min("channels__created_at")
    )


def write_due_digests() -> None:
    process_each(subscribers(), write_if_due)


def write_if_due(company: Company) -> None:
    if day := day_due(company, timezone.now()):
        write_digest(company, day)


def day_due(company: Any, now: datetime) -> date | None:
    """Return the day whose digest is due, or None.

    It compares local times and dates, so a day on which the clocks skip or repeat an hour still has one digest.
    """
    zone = ZoneInfo(company.timezone)
    local = now.astimezone(zone)
    due = datetime.combine(local.date(), company.digest_time, zone)
    subscribed_in_time = company.subscribed_at < due + timedelta(minutes=1)
    is_new_day = company.last_day is None or company.last_day < local.date()
    return local.date() if local >= due and subscribed_in_time and is_new_day else None


@in_transaction
def write_digest(company: Company, day: date) -> None:
    digest, is_first = Digest.objects.get_or_create(company=company, day=day)
    if is_first:
        company = Company.objects.get(id=company.id)
        yesterdays = company.digests.filter(day=day - timedelta(days=1)).first()
        title, body = compose(company, yesterdays.created_at if yesterdays else digest.created_at - timedelta(days=1))
        Notice.objects.create(company=company, kind="digest", title=title, body=body, path=company.get_absolute_url())


def compose(company: Company, since: datetime) -> tuple[str, str]:
    tasks = (
        company.tasks.select_related("waiting_agent", "assignee_user")
        .defer("description")
        .prefetch_related(light_branches())
    )
    with_board = tasks.filter(WITH_BOARD)
    agents = company.agents.filter(status__in=[AgentStatus.PENDING_APPROVAL, AgentStatus.ERROR]).order_by("name")
    stuck = tasks.filter(status=Status.BLOCKED) | tasks.filter(waiting_reason=WaitReason.STALLED)
    needs_you = Section("Needs you")
    needs_you.add(with_board.order_by("priority_rank", "waiting_since"), describe_request)
    needs_you.add(agents, describe_agent)
    blocked = Section("Blocked")
    blocked.add(stuck.exclude(waiting_on=Party.BOARD).order_by("priority_rank", "waiting_since"), describe_block)
    done = Section("Done since yesterday")
    done.add(tasks.filter(completed_at__gt=since).order_by("priority_rank", "-completed_at"), describe_done)
    title = f"{company} today: {needs_you.count} waiting on you, {blocked.count} blocked, {done.count} done"
    sections = [section for section in (needs_you, blocked, done, goal_section(company)) if section.count]
    return title, "\n\n".join(map(str, sections)) or "Nothing needs you, and nothing is blocked."


class Section:
    def __init__(self, heading: str) -> None:
        self.heading, self.count = heading, 0
        self.lines: list[str] = []

    def add(self, rows: QuerySet[Any], describe: Callable[[Any], str]) -> None:
        self.count += rows.count()
        self.lines += map(describe, rows[:LINES_PER_SECTION])

    def __str__(self) -> str:
        # Each entry is put on one line, so that an agent's text cannot look like a heading or another entry.
        lines = [f"• {' '.join(line.split())}" for line in self.lines[:LINES_PER_SECTION]]
        more = [f"…and {self.count - len(lines)} more"] if self.count > len(lines) else []
        return "\n".join([f"{self.heading} ({self.count})", *lines, *more])


def name_task(task: Task) -> str:
    return excerpt(str(task), 80)


def describe_done(task: Task) -> str:
    return f"{name_task(task)}: {delivery_words(task)}." if task.delivery else name_task(task)


def describe_wait(task: Task, state: str) -> str:
    assert task.waiting_since is not None
    age = timesince(task.blocked_at or task.waiting_since, depth=1)
    return f"{name_task(task)}: {state} for {age}. {excerpt(task.blocked_reason or code_words(task), 120)}"


def describe_request(task: Task) -> str:
    return describe_wait(task, "in review" if task.waiting_reason == WaitReason.REVIEW else task.waiting_reason)


def describe_block(task: Task) -> str:
    person = task.assignee_user if task.waiting_on == Party.USER else None
    owner = task.waiting_agent or (person_name(person) if person else None)
    on_whom = f"on {owner}, " if owner else ""
    return describe_wait(task, on_whom + ("stalled" if task.waiting_reason == WaitReason.STALLED else "blocked"))


def describe_agent(agent: Agent) -> str:
    if agent.status == AgentStatus.PENDING_APPROVAL:
        return f"{agent}: a hire to approve or turn down."
    return f"{agent}: stopped. {excerpt(agent.status_note, 120)}"


def goal_section(company: Company) -> Section:
    section = Section("Goals")
    for progress in sorted(progress_of(company.goals.all()), key=lambda progress: len(progress.goal.path)):
        if progress.total and progress.goal.status in (GoalStatus.PLANNED, GoalStatus.ACTIVE):
            blocked = f", {progress.blocked} blocked" if progress.blocked else ""
            done = f"{progress.percent}% ({progress.done} of {progress.total} done{blocked})"
            section.lines.append(f"{excerpt(progress.goal.title, 80)}: {done}")
            section.count += 1
    return section
