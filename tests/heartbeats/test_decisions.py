from types import SimpleNamespace

from paperclip.adapters.prompt import describe_inbox
from paperclip.heartbeats import scheduler
from tests.world import ok


def test_a_run_is_told_of_every_decision_since_the_last(world):
    with world.run(world.backend) as run:
        asked = [
            ok(run.post("{C}/approvals", type="request_board_approval", payload={"title": title}))
            for title in ("Buy a domain", "Rent a server")
        ]
    for approval, verb in zip(asked, ("approve", "reject"), strict=True):
        ok(world.board.post(f"/approvals/{approval['id']}/{verb}"))
    scheduler.merge_pending_wakes()
    run = world.heartbeat(world.backend).run
    assert [one["approvalId"] for one in run.context["decisions"]] == [approval["id"] for approval in asked]
    told = describe_inbox(run, SimpleNamespace(inbox=[], places={}))["decisions"]
    assert [one["decision"] for one in told] == ["Approved: `Buy a domain`", "Rejected: `Rent a server`"]
