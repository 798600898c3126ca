from tests.admin.support import AGENTS
from tests.costs.support import report
from tests.world import id_of, ok

COMPANIES, PROJECTS, COSTS = "/admin/agents/company/", "/admin/goals/project/", "/admin/costs/cost/"


def test_an_unknown_cost_is_not_listed_as_zero(world, board):
    ok(report(world.board, 120, agentId=id_of(world.backend)))
    ok(report(world.board, agentId=id_of(world.cto), inputTokens=900))
    assert "$1.20" in board.open(COSTS)
    unknown = board.open(f"{COSTS}?agent={world.cto.id}")
    assert ("900Unknown" in unknown, "$" in unknown) == (True, False)


def test_an_agents_limits_are_in_dollars(world, board):
    form = board.open(AGENTS, world.backend).follow("Budget")
    form.save(budget_monthly_micros="20", budget_monthly_tokens=5000, run_cap_micros="1.50")
    agent = world.fresh(world.backend)
    assert (agent.budget_monthly_micros, agent.budget_monthly_tokens, agent.run_cap_micros) == (2e7, 5000, 1.5e6)
    assert board.open(AGENTS, agent).follow("Budget").value("run_cap_micros") == "1.50"


def test_a_lowered_company_budget_tells_the_board(world, board):
    ok(report(world.board, 900, agentId=id_of(world.backend)))
    board.open(COMPANIES, world.company).follow("Budget").save(budget_monthly_micros="5")
    board.open(COMPANIES, world.company).follow("Edit").save(name="Acme Two")
    world.company.refresh_from_db()
    assert (world.company.name, world.company.budget_monthly_micros) == ("Acme Two", 5_000_000)
    assert world.notices() == ["budget_stop"]


def test_a_raised_project_budget_wakes_its_agents(world, board, tmp_path):
    project = ok(world.board.post("{C}/projects", name="Mobile"))
    world.task(world.backend, projectId=project["id"])
    ok(report(world.board, 900, agentId=id_of(world.cto), projectId=project["id"]))
    board.open(PROJECTS, project).follow("Budget").save(budget_monthly_micros="5")
    world.forget_wakes()
    board.open(PROJECTS, project).follow("Budget").save(budget_monthly_micros="50")
    board.open(PROJECTS, project).follow("Repository").press("Try and save", workspace_path=str(tmp_path), anyway="1")
    assert world.wakes(world.backend) == ["budget_raised"]
    assert world.company.projects.get().workspace_path == str(tmp_path)
