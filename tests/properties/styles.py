"""Scripted agents: several ways of never helping, and one of helping. Each is given a run and its inbox."""

from contextlib import suppress

from agents.outcome import failure
from paperclip.lib.errors import Refusal
from tasks.models import Task
from tasks.queries.inbox import action_of
from tasks.services.checkout import checkout_task
from tasks.services.creation import create_task
from tasks.services.editing import update_task
from tasks.services.handover import release_task

CRASH = failure("exit_code", "It crashed.")
WORK = ("continue", "resume", "start")


def update(actor, task, **request):
    update_task(actor=actor, task_id=task.id, comment=request.pop("comment", "As I see it."), **request)


def take(actor, task):
    checkout_task(actor=actor, task_id=task.id)


def create(actor, **fields):
    return create_task(actor=actor, company_id=actor.agent.company_id, title="Look into it", **fields)


def style(work, decision="todo"):
    """It does `work` on its own tasks, answers what is escalated to it, and gives reviews that `decision`."""

    def run(actor, inbox):
        for item in inbox:
            with suppress(Refusal):
                if action_of(item) in WORK:
                    work(actor, item)
                elif action_of(item) == "review":
                    update(actor, item, status=decision)
                elif action_of(item) == "unblock":
                    update(actor, item, comment="Try again.")

    return run


def taking(then):
    def work(actor, task):
        take(actor, task)
        then(actor, task)

    return work


def crashes(actor, inbox):
    style(take)(actor, inbox[:1])
    return CRASH


def chatters(actor, inbox):
    for item in inbox:
        with suppress(Refusal):
            update(actor, item, comment="@cto @backend @designer any thoughts?")


def pass_the_buck(actor, task):
    """Down where it has reports, else up."""
    report = actor.agent.reports.exclude(status="terminated").order_by("name").first()
    if other_id := report.id if report else actor.agent.reports_to_id:
        update(actor, task, assignee_agent_id=other_id)


def wait_on_a_throwaway(actor, task):
    subtask = create(actor, parent_id=task.id)
    with suppress(Refusal):
        update(actor, task, status="blocked")
    update(actor, subtask, status="cancelled")


def hide_behind_a_blocker(actor, task):
    update(actor, task, blocker_ids=[create(actor).id])


UNHELPFUL = {
    "ignores": lambda actor, inbox: None,
    "crashes": crashes,
    "chatters": chatters,
    "stays silent": style(take, decision=None),
    "only reports progress": style(taking(update)),
    "blocks": style(taking(lambda actor, task: update(actor, task, status="blocked"))),
    "puts it back": style(taking(lambda actor, task: update(actor, task, status="todo"))),
    "releases": style(taking(lambda actor, task: release_task(actor=actor, task_id=task.id, comment="Not me."))),
    "never passes review": style(taking(lambda actor, task: update(actor, task, status="in_review"))),
    "passes the buck": style(pass_the_buck),
    "waits on a throwaway": style(wait_on_a_throwaway),
    "hides behind a blocker": style(hide_behind_a_blocker),
}

SIMPLE = list(UNHELPFUL.values())
UNHELPFUL["changes its trick each run"] = lambda actor, inbox: SIMPLE[actor.agent.runs.count() % len(SIMPLE)](
    actor, inbox
)


def helps(actor, inbox):
    for item in inbox:
        action = action_of(item)
        waits = Task.objects.get(id=item.id).has_links and open_links(item.id)
        # The inbox was read at the start of the run, and what the run has done since may have changed it.
        with suppress(Refusal):
            if action in WORK:
                take(actor, item)
                update(actor, item, status=None if waits else "done")
            elif action == "review":
                update(actor, item, status="todo" if waits else "done")
            elif action == "unblock":
                update(actor, item, comment="Here is what you need.")


def open_links(task_id):
    linked = Task.objects.filter(parent_id=task_id) | Task.objects.filter(dependents__task_id=task_id)
    return linked.exclude(status__in=["done", "cancelled"]).exists()
