import pytest

from agents.models import Activity
from paperclip.secrets.keyring import Keyring
from tests.world import Api, ok, refused


def test_identity_and_org_chart(world):
    me = ok(world.run(world.backend).get("/agents/me"))
    assert [manager["name"] for manager in me["chainOfCommand"]] == ["CTO", "CEO"]
    [root] = ok(world.board.get("{C}/org"))
    assert {a["name"]: [r["name"] for r in a["reports"]] for a in root["reports"]} == {
        "CTO": ["Backend", "Frontend"],
        "CMO": ["Designer"],
    }
    assert refused(world.board.get("/agents/me")) == (401, "agent_required")


def test_names_are_made_unique_and_addressable(world):
    names = ["Backend", "backend", "Me", "数据", "设计"]
    hired = [ok(world.board.post("{C}/agents", name=name), 201) for name in names]
    assert [(agent["name"], agent["urlKey"]) for agent in hired] == [
        ("Backend 2", "backend-2"),
        ("backend 3", "backend-3"),
        ("Me", "agent-me"),
        ("数据", "agent"),
        ("设计", "agent-2"),
    ]


def test_moving_a_manager_moves_its_reports_and_cycles_are_refused(world):
    ok(world.board.patch("/agents/cto", reportsTo=str(world.cmo.id)))
    chain = ok(world.board.get("/agents/backend"))["chainOfCommand"]
    assert [manager["name"] for manager in chain] == ["CTO", "CMO", "CEO"]
    assert refused(world.board.patch("/agents/cmo", reportsTo=str(world.backend.id))) == (422, "cycle")


def test_the_heartbeat_is_replaced_and_the_adapter_config_merged(world):
    def change(**body):
        return ok(world.board.patch("/agents/backend", **body))

    change(adapterConfig={"command": "work", "args": ["-v"]}, runtimeConfig={"heartbeat": {"cron": "0 9 * * 1"}})
    agent = change(adapterConfig={"cwd": "/srv", "args": None}, runtimeConfig={"heartbeat": {"maxConcurrentRuns": 9}})
    assert agent["adapterConfig"] == {"command": "work", "cwd": "/srv"}
    assert agent["runtimeConfig"]["heartbeat"] == {
        "enabled": True,
        "intervalSec": 300,
        "cron": None,
        "timezone": "UTC",
        "wakeOnDemand": True,
        "proactive": False,
        "maxConcurrentRuns": 1,
    }
    assert change(runtimeConfig={"heartbeat": {"intervalSec": 0}})["nextTimerAt"] is None


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"adapterType": "telepathy"}, 422, "telepathy"),
        ({"adapterConfig": {"args": "-v"}}, 400, "adapterConfig.args"),
        ({"adapterConfig": {"env": {"A=B": "c"}}}, 400, "A=B"),
        ({"runtimeConfig": {"heartbeat": {"cron": "61 * * * *"}}}, 400, "not a cron expression"),
        ({"runtimeConfig": {"heartbeat": {"timezone": "Mars/Base"}}}, 400, "not a time zone"),
        ({"role": "wizard"}, 400, "role"),
    ],
)
def test_a_bad_hire_names_its_cause(world, body, status, cause):
    reply = world.board.post("{C}/agents", name="New", **body)
    assert (reply.status_code, cause in reply.json()["error"]) == (status, True), reply.content


def test_environment_values_are_never_shown_and_survive_a_round_trip(world):
    shown = ok(world.board.patch("/agents/backend", adapterConfig={"command": "work", "env": {"KEY": "planted-value"}}))
    ok(world.board.patch("/agents/backend", adapterConfig=shown["adapterConfig"]))
    assert Keyring(world.fresh(world.backend)).values("env")["KEY"] == "planted-value"
    for path in ("{C}/agents", "/agents/backend", "{C}/activity"):
        assert b"planted-value" not in world.board.get(path).content
    seen_by_peer = {a["name"]: a["runtimeConfig"] for a in ok(world.run(world.frontend).get("{C}/agents"))}
    assert [name for name, config in seen_by_peer.items() if config] == ["Frontend"]


def test_only_the_board_sets_commands_makes_keys_and_pauses(world):
    ceo = world.run(world.ceo)
    for reply in (
        ceo.patch("/agents/backend", adapterConfig={"command": "sh"}),
        ceo.patch("/agents/backend", budgetMonthlyCents=1),
        ceo.patch("/agents/backend", role="ceo"),
        ceo.patch("/agents/ceo", title="Emperor"),
        ceo.patch("{C}", requireReview=False),
        ceo.post("{C}/agent-hires", name="New", adapterConfig={"command": "sh"}),
        *(ceo.post(f"/agents/backend/{action}") for action in ("keys", "pause", "resume", "terminate", "approve")),
        ceo.post("/board-api-keys"),
        world.run(world.cto).patch("/agents/backend", title="Lead"),
    ):
        assert refused(reply) == (403, "board_only"), reply.content
    assert ok(ceo.patch("/agents/backend", title="Lead"))["title"] == "Lead"


def test_a_hire_by_an_agent_waits_for_the_board(world):
    hired = ok(world.run(world.cto).post("{C}/agent-hires", name="Tester"), 201)["agent"]
    assert (hired["status"], hired["reportsTo"], world.notices()) == (
        "pending_approval",
        str(world.cto.id),
        ["approval"],
    )
    assert refused(world.board.create(hired)) == (409, "agent_inactive")
    assert refused(world.board.post("/agents/tester/keys")) == (409, "agent_inactive")
    assert ok(world.board.post("/agents/tester/approve"))["status"] == "idle"


def test_termination_hands_tasks_reviews_and_reports_to_the_manager(world):
    review = world.finish(world.backend, world.task(world.backend), "in_review")
    stuck, offered = world.blocked(world.frontend), world.task(offeredToAgentIds=["cto", "cmo"])
    held, run = world.task(world.cto), world.run(world.cto)
    ok(run.checkout(held))
    key = Api(ok(world.board.post("/agents/cto/keys"))["token"])
    ok(world.board.post("/agents/cto/terminate"))
    assert world.inbox(world.ceo) == [(stuck["id"], "unblock"), (review["id"], "review"), (held["id"], "start")]
    assert world.read(offered)["offeredToAgentIds"] == [str(world.cmo.id)]
    assert world.fresh(world.backend).ancestor_ids == [world.ceo.id]
    assert [caller.get("/agents/me").status_code for caller in (run, key)] == [401, 401]
    assert "CTO" not in [agent["name"] for agent in ok(world.board.get("{C}/agents"))]
    assert refused(world.board.post("/agents/cto/resume")) == (409, "agent_terminated")
    ok(world.board.post("/agents/ceo/terminate"))
    assert [world.waits_on(task) for task in (stuck, review, held)] == ["board"] * 3


def test_an_external_agent_is_ready_once_it_has_a_key(world):
    world.hire("Outside", adapter_type="external")
    assert ok(world.board.post("/agents/outside/test"))["status"] == "warn"
    ok(world.board.post("/agents/outside/keys"))
    assert ok(world.board.post("/agents/outside/test"))["status"] == "pass"


@pytest.mark.parametrize("has_manager", [True, False])
def test_terminating_passes_on_goals_projects_and_routines(world, has_manager):
    leaver, heir = (world.cto, str(world.ceo.id)) if has_manager else (world.ceo, None)
    others = world.goal("Grow", ownerAgentId=str(world.cmo.id))
    roles = {"goals": "ownerAgentId", "projects": "leadAgentId", "routines": "assigneeAgentId"}
    made = {
        kind: ok(world.board.post(f"{{C}}/{kind}", title="Launch", name="Launch", **{role: str(leaver.id)}))["id"]
        for kind, role in roles.items()
    }
    ok(world.board.post(f"/agents/{leaver.id}/terminate"))
    for kind, role in roles.items():
        assert ok(world.board.get(f"/{kind}/{made[kind]}"))[role] == heir
        entry = Activity.objects.filter(entity_id=made[kind]).latest("id")
        assert entry.details["changes"][role] == {"from": str(leaver.id), "to": heir}
        assert (entry.user, entry.note) == (world.user, f"{leaver} was terminated.")
    assert world.company.routines.get().status == ("active" if has_manager else "paused")
    assert ok(world.board.get(f"/goals/{others['id']}"))["ownerAgentId"] == str(world.cmo.id)
