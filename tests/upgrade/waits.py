"""Has a release leave tasks in every status and every kind of wait.

Most have an agent of their own, named as the task is, so that each can be moved on without the others.
"""

from contextlib import contextmanager

from tests.end_to_end.company import eventually

WITH_BOARD = ("blocked", "board", "blocked")
WORK = ("todo", "agent", "work")
STATES = {
    "stalled": ("todo", "board", "stalled"),
    "backlog": ("backlog", "board", "backlog"),
    "todo": WORK,
    "offered": WORK,
    "for-a-person": ("todo", "user", "work"),
    "started": ("in_progress", "agent", "work"),
    "done": ("done",),
    "cancelled": ("cancelled",),
    "blocker": WORK,
    "behind-blocker": ("todo", "tasks", "tasks"),
    "subtask": WORK,
    "parent": ("blocked", "tasks", "tasks"),
    "with-manager": ("blocked", "agent", "blocked"),
    "with-board": WITH_BOARD,
    "worded-as-request": WITH_BOARD,
    "answered": ("blocked", "agent", "work"),
    "in-review": ("in_review", "agent", "review"),
    "approval": WITH_BOARD,
    "question": WITH_BOARD,
    "to-withdraw": WITH_BOARD,
    "held-in-live-run": ("in_progress", "agent", "work"),
    "blocked-in-live-run": WITH_BOARD,
    "news-read-in-live-run": ("blocked", "agent", "work"),
}


def assign(office, name, manager=None, **body):
    office.hire(name, reportsTo=manager and office.hire(manager)["id"])
    return office.task(name, name, **body)


@contextmanager
def working_on(office, name, manager=None):
    assign(office, name, manager)
    with office.run(name) as run:
        run.take(name)
        yield run


def add_stalled_task(office):
    """It comes first, since any other task would stall with it. Later deadlines are a day away."""
    office.patch("{C}", escalateAfterSec=1)
    assign(office, "stalled")
    office.post("/agents/stalled/pause")
    eventually(lambda: office.state("stalled") == STATES["stalled"])
    office.patch("{C}", escalateAfterSec=86400)


def add_plain_tasks(office):
    office.task("backlog", priority="low")
    assign(office, "todo", priority="critical")
    office.task("offered", offeredToAgentIds=[office.hire("offered")["id"]])
    office.task("for-a-person", assigneeUserId="1")
    office.patch(f"/issues/{office.task('cancelled')['id']}", status="cancelled", comment="It is not needed.")
    assign(office, "behind-blocker", blockedByIssueIds=[assign(office, "blocker")["id"]])
    with working_on(office, "started") as run:
        run.say("started", "Half is done. What do you think, @todo?")
    with working_on(office, "done") as run:
        run.post("{C}/cost-events", provider="anthropic", model="claude-sonnet-4-5", inputTokens=1200, costCents=40)
        run.move("done", "done")
    with working_on(office, "in-review", "reviewer") as run:
        run.move("in-review", "in_review")
    with working_on(office, "parent") as run:
        run.post(f"{office.path('parent')}/children", title="subtask", assigneeAgentId=office.hire("subtask")["id"])
        run.say("parent", "It is delegated.")


def add_blocked_tasks(office):
    for name, manager in [("with-manager", "manager"), ("with-board", None), ("answered", None)]:
        with working_on(office, name, manager) as run:
            run.move(name, "blocked")
    office.post(f"{office.path('answered')}/comments", body="Try again.")
    # These are the words that the server itself uses for a task with an open request.
    with working_on(office, "worded-as-request") as run:
        run.move("worded-as-request", "blocked", "Waiting for the Board to decide on a request.")


def add_requests(office):
    with working_on(office, "approval") as run:
        request = {"type": "request_board_approval", "payload": {"title": "Buy the domain"}}
        approval = run.post("{C}/approvals", **request, issueIds=[office.find("approval")["id"]])
        run.post(f"/approvals/{approval['id']}/comments", body="It is free today.")
        run.say("approval", "I have asked.")
    for name in ("question", "to-withdraw"):
        with working_on(office, name) as run:
            run.post(f"{office.path(name)}/interactions", kind="request_confirmation", payload={"prompt": "Deploy?"})
            run.say(name, "I have asked.")


def leave_run_open(office):
    """An external agent's run outlasts the restart of an upgrade."""
    name = "news-read-in-live-run"
    office.hire("live", budgetMonthlyCents=1000)
    office.task(name, "live")
    with office.run("live") as run:
        run.take(name)
        run.move(name, "blocked")
    office.post(f"{office.path(name)}/comments", body="Try again.")
    titles = ["held-in-live-run", "blocked-in-live-run"]
    for title in titles:
        office.task(title, "live")
    run = office.open_run("live")
    run.say(name, "That does not help.")
    for title in titles:
        run.take(title)
    run.move("blocked-in-live-run", "blocked")


def add_waits(office):
    for add in (add_stalled_task, add_plain_tasks, add_blocked_tasks, add_requests, leave_run_open):
        add(office)
