"""A PATCH's `changes`, the history and webhooks speak as the rest of the API does."""

from agents.models import Activity, Company, Notice
from paperclip.company.services.agents import terminate_agent
from tasks.events import EVENT_TYPES
from tests.pages.support import Member
from tests.world import id_of, ok


def test_each_change_has_the_name_and_the_type_that_the_task_shows(world):
    goal, before = world.goal(), world.task(offeredToAgentIds=["backend"])

    after = ok(world.board.edit(before, assigneeUserId=str(world.user.id), billingCode="ops", goalId=goal["id"]))

    names = ["assigneeUserId", "offeredToAgentIds", "billingCode", "goalId"]
    assert after["changes"] == {name: {"from": before[name], "to": after[name]} for name in names}
    assert after["changes"]["assigneeUserId"]["to"] == str(world.user.id)
    assert ok(world.board.get(f"/issues/{before['id']}/activity"))[0]["details"]["changes"] == after["changes"]


def test_blockers_are_among_the_changes(world):
    first, second = world.task(world.backend), world.task(world.backend)
    task = world.task(world.frontend, blockedByIssueIds=[first["id"]])

    changed = ok(world.board.edit(task, blockedByIssueIds=[second["id"]]))

    assert changed["changes"] == {"blockedByIssueIds": {"from": [first["id"]], "to": [second["id"]]}}
    assert ok(world.board.edit(task, blockedByIssueIds=[second["id"]]))["changes"] == {}


def test_a_change_that_a_move_brings_with_it_is_reported(world):
    task = world.finish(world.backend, world.task(world.backend))
    terminate_agent(actor=world.actor, agent_id=world.backend.id)

    assert ok(world.board.move(task, "todo"))["changes"] == {
        "status": {"from": "done", "to": "todo"},
        "assigneeAgentId": {"from": id_of(world.backend), "to": id_of(world.cto)},
    }


def test_an_event_shows_the_task_as_the_api_does(world):
    Company.objects.update(webhook_events=list(EVENT_TYPES))
    task = ok(world.board.edit(world.task(world.backend), offeredToAgentIds=["cto", "cmo"]))

    event = Notice.objects.latest("id").event

    assert event["issue"].pop("url").endswith("/ACME/issues/ACME-1")
    assert event["issue"] == {name: task[name] for name in event["issue"]}
    assert event["changes"] == task["changes"]


def test_an_offer_is_worded_whichever_release_recorded_it(world):
    task = ok(world.board.edit(world.task(), offeredToAgentIds=["cto"]))
    entry = Activity.objects.filter(entity_id=task["id"], details__changes__has_key="offeredToAgentIds").get()
    entry.pk, entry.details = None, {"changes": {"offeredToIds": {"from": [], "to": [id_of(world.cmo)]}}}
    entry.save()

    events = Member(world.user).get("/ACME/activity").context["events"]

    assert {" to CTO", " to CMO"} <= {event.after for event in events if event.before == "offered "}
