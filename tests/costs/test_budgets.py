from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from agents.models import Activity
from paperclip.company.services.budgets import resume_funded_agents, stop_overspent_runs
from paperclip.heartbeats import scheduler
from paperclip.heartbeats.admission import Admitted, admit
from paperclip.lib.jobs import process_each
from tests.costs.support import report, stream
from tests.world import Api, ok, refused

DOLLAR = 1_000_000


def spend(world, agent, cents, **body):
    return ok(report(world.board, cents, agentId=str(agent.id), **body))


def together(calls):
    barrier = Barrier(len(calls))

    def call(function):
        try:
            barrier.wait()
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(call, calls))


def test_warn_at_80_stop_at_100_once_and_resume_when_raised(world):
    ok(world.board.patch("/agents/backend/budgets", budgetMonthlyCents=100))
    world.task(world.backend)
    notices = []
    for cents in (79, 1, 10, 10, 5):
        spend(world, world.backend, cents)
        notices.append(len(world.notices()))
    assert (notices, world.notices()) == ([0, 1, 1, 2, 2], ["budget_warning", "budget_stop"])
    agent = ok(world.board.get("/agents/backend"))
    assert (agent["status"], agent["pauseReason"], world.heartbeat(world.backend)) == ("paused", "budget", None)
    assert refused(world.board.post("/agents/backend/resume")) == (409, "over_budget")
    assert ok(world.board.get("{C}/dashboard"))["budgets"] == {
        "activeIncidents": 1,
        "pendingApprovals": 1,
        "pausedAgents": 1,
        "pausedProjects": 0,
    }
    [incident] = ok(world.board.get("{C}/budgets/overview"))["activeIncidents"]
    assert (incident["thresholdType"], incident["amountObserved"]) == ("hard", 105)
    resolve = f"{{C}}/budget-incidents/{incident['id']}/resolve"
    assert refused(world.board.post(resolve, action="raise_budget_and_resume", amount=105)) == (422, "amount_too_low")
    assert ok(world.board.post(resolve, action="raise_budget_and_resume", amount=500))["status"] == "ok"
    assert world.heartbeat(world.backend)


def test_a_new_month_lifts_a_budget_pause_but_not_the_boards(world, clock):
    for agent in (world.backend, world.frontend):
        ok(world.board.patch(f"/agents/{agent.id}", budgetMonthlyCents=1))
        spend(world, agent, 1)
    ok(world.board.post("/agents/frontend/pause"))
    resume_funded_agents()
    assert world.fresh(world.backend).status == "paused"
    clock.advance(32 * 86400)
    resume_funded_agents()
    assert [world.fresh(agent).status for agent in (world.backend, world.frontend)] == ["idle", "paused"]


def test_only_the_board_sets_budgets(world):
    ceo, project = world.run(world.ceo), ok(world.board.post("{C}/projects", name="Site"))
    for path in ("{C}", "/agents/backend", f"/projects/{project['id']}"):
        assert refused(ceo.patch(f"{path}/budgets", budgetMonthlyCents=1)) == (403, "board_only")
    assert ok(ceo.patch("/projects/site", budgetMonthlyCents=1))["budgetMonthlyCents"] == 0


def test_five_runs_cannot_all_spend_the_last_dollar(live_world):
    world = live_world
    ok(world.board.patch("{C}/budgets", budgetMonthlyCents=1000))
    spend(world, world.ceo, 900)
    agents = [world.cto, world.cmo, world.backend, world.frontend, world.designer]
    for agent in agents:
        world.task(agent)
    results = together([lambda agent=agent: admit(agent.id) for agent in agents])
    [winner] = [result for result in results if isinstance(result, Admitted)]
    assert winner.run.allowance_micros == DOLLAR
    assert {result.reason for result in results if result is not winner} == {"over_budget"}
    Api(winner.token, run=winner.run).end()
    assert world.heartbeat(next(agent for agent in agents if agent != winner.run.agent))


def test_twenty_simultaneous_events_all_count_and_pause_the_agent_once(live_world):
    world = live_world
    ok(world.board.patch("/agents/backend/budgets", budgetMonthlyCents=50))
    run = world.run(world.backend)
    replies = together([lambda: report(Api(run.token, world.company), 7)] * 20)
    assert [reply.status_code for reply in replies] == [201] * 20
    assert ok(world.board.get("{C}/costs/summary"))["spendCents"] == 140
    assert (
        world.fresh(world.backend).spent_micros == ok(world.board.get("{C}"))["spentMonthlyCents"] * 10_000 == 1_400_000
    )
    assert (Activity.objects.filter(action="agent.paused").count(), world.notices()) == (
        1,
        ["budget_warning", "budget_stop"],
    )
    stop_overspent_runs()
    assert (world.fresh(run.run).status, world.fresh(run.run).error_code) == ("cancelled", "over_budget")


def test_streamed_usage_of_all_live_runs_counts_against_the_company(world, clock):
    ok(world.board.patch("{C}/budgets", budgetMonthlyCents=300))
    first, second = world.run(world.backend), world.run(world.frontend)
    assert (stream(first, 2 * DOLLAR), stream(second, DOLLAR - 1)) == (None, None)
    stop = stream(second, DOLLAR)
    assert stop.error_code == "over_budget"
    first.end()
    second.end(stop)
    world.task(world.designer)
    assert (admit(world.designer.id).reason, world.notices()) == ("over_budget", ["budget_stop"])
    assert scheduler.waiting_agents(clock.now()) == []
    ok(world.board.patch("{C}", budgetMonthlyCents=900))
    clock.advance(5)
    assert scheduler.waiting_agents(clock.now()) == [world.designer]
    assert world.heartbeat(world.designer)


def test_a_token_budget_works_without_prices(world):
    ok(world.board.patch("/agents/backend", budgetMonthlyTokens=1000))
    run = world.run(world.backend)
    assert stream(run, input_tokens=999) is None
    run.end(stream(run, input_tokens=999, output_tokens=1))
    assert world.fresh(world.backend).pause_reason == "budget"


def test_a_task_too_big_for_the_run_cap_is_escalated(world, django_capture_on_commit_callbacks):
    ok(world.board.patch("/agents/backend", runCapCents=50))
    task = world.task(world.backend)
    for _ in range(2):
        run = world.run(world.backend)
        assert run.run.allowance_micros == DOLLAR // 2
        ok(run.checkout(task))
        assert run.end(stream(run, DOLLAR // 2)).error_code == "run_cap_reached"
    run = world.run(world.backend)
    ok(run.checkout(task))
    with django_capture_on_commit_callbacks(execute=True):
        ok(report(run, 50))
    assert (world.fresh(run.run).error_code, world.waits_on(task)) == ("run_cap_reached", world.cto)


def test_a_spent_project_stops_its_own_tasks_only(world, clock):
    project = ok(world.board.post("{C}/projects", name="Site"))
    ok(world.board.post("{C}/budgets/policies", scopeType="project", scopeId=project["id"], amount=100))
    inside, outside = world.task(world.backend, projectId=project["id"]), world.task(world.backend)
    bystander, run = world.run(world.frontend), world.run(world.backend)
    ok(run.checkout(inside))
    ok(report(run, 100))
    stop_overspent_runs()
    assert [world.fresh(each.run).status for each in (run, bystander)] == ["cancelled", "running"]
    run.end()
    assert world.inbox(world.backend) == [(outside["id"], "start")]
    with world.run(world.backend) as run:
        assert refused(run.checkout(inside)) == (409, "over_budget")
    clock.pass_deadline()
    assert world.read(inside)["blockedReason"] == "Site has used up its monthly budget."
    world.forget_wakes()
    ok(world.board.patch("/projects/site/budgets", budgetMonthlyCents=500))
    assert (world.wakes(world.backend), world.inbox(world.backend)[0]) == (
        ["budget_raised"],
        (inside["id"], "continue"),
    )


def test_the_board_hears_when_an_edit_puts_the_company_over_budget(world):
    spend(world, world.backend, 200)
    world.configure(budgetMonthlyCents=100)
    world.task(world.backend)
    assert (world.notices(), admit(world.backend.id).reason) == (["budget_stop"], "over_budget")
    world.configure(budgetMonthlyCents=900)
    assert ok(world.board.get("{C}/approvals?status=pending")) == []


def use_up(world, project):
    ok(world.board.patch(f"/projects/{project['id']}/budgets", budgetMonthlyCents=1))
    spend(world, world.designer, 1, projectId=project["id"])


def test_a_spent_project_does_not_stop_the_manager_that_its_task_waits_on(world):
    project = ok(world.board.post("{C}/projects", name="Site"))
    task = world.blocked(world.backend)
    ok(world.board.edit(task, projectId=project["id"]))
    use_up(world, project)
    run = world.heartbeat(world.cto)
    assert run.inbox() == [(task["id"], "unblock")]
    ok(run.say(task, "The password is in the vault."))
    assert stream(run, 1) is None


@pytest.mark.parametrize("path", ["{C}", "/agents/backend", "/projects/site"])
def test_a_task_stalled_by_a_budget_goes_straight_to_the_board(world, clock, path):
    task = world.task(world.backend, projectId=ok(world.board.post("{C}/projects", name="Site"))["id"])
    ok(world.board.patch(f"{path}/budgets", budgetMonthlyCents=1))
    spend(world, world.backend, 1, issueId=task["id"])
    clock.pass_deadline()
    assert (world.waits_on(task), world.wakes(world.cto)) == ("board", [])


def test_a_task_in_a_spent_project_stalls_although_its_agent_is_busy(world, clock):
    project = ok(world.board.post("{C}/projects", name="Site"))
    queued, unfunded = world.task(world.backend), world.task(world.backend, projectId=project["id"])
    use_up(world, project)
    world.run(world.backend)
    clock.pass_deadline()
    assert (world.waits_on(queued), world.waits_on(unfunded)) == (world.backend, "board")


def test_a_new_month_does_not_undo_a_pause_that_the_board_has_just_made(world, clock, monkeypatch):
    def pause_first(agents, attend):
        ok(world.board.post("/agents/backend/pause"))
        assert (agents, process_each(agents, attend)) == ([world.backend], [])

    ok(world.board.patch("/agents/backend", budgetMonthlyCents=1))
    spend(world, world.backend, 1)
    clock.advance(32 * 86400)
    monkeypatch.setattr("paperclip.company.services.budgets.process_each", pause_first)
    resume_funded_agents()
    assert world.fresh(world.backend).status == "paused"


def test_a_policy_is_refused_if_its_id_is_of_another_type(world):
    reply = world.board.post("{C}/budgets/policies", scopeType="agent", scopeId=str(world.company.id), amount=1)
    assert (refused(reply), ok(world.board.get("{C}"))["budgetMonthlyCents"]) == ((404, "not_found"), 0)


def test_more_money_does_not_resolve_a_token_limit(world):
    ok(world.board.patch("/agents/backend", budgetMonthlyTokens=10))
    spend(world, world.backend, 1, inputTokens=10)
    resolve = f"{{C}}/budget-incidents/{world.backend.id}/resolve"
    reply = world.board.post(resolve, action="raise_budget_and_resume", amount=500)
    assert (refused(reply), world.fresh(world.backend).budget_monthly_micros) == ((422, "token_limit_reached"), 0)
