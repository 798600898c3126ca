import re

from tests.costs.support import report
from tests.world import id_of, ok


def test_each_cost_of_a_goal_says_what_it_covers(world, board):
    def words(url):
        return " ".join(re.sub("<[^>]*>", " ", board.get(url).text).split())

    goal = world.goal("Launch")
    for one, cents in [(goal, 100), (world.goal("Beta", parentId=goal["id"]), 200)]:
        ok(report(world.board, cents, agentId=id_of(world.cto), issueId=world.task(goalId=one["id"])["id"]))

    assert "Cost $3.00 All time with sub-goals" in words(f"/ACME/goals/{goal['id']}")
    assert "Spend this month, with sub-goals All costs $3.00" in words(f"/ACME/?goal={goal['id']}")
    costs = words(f"/ACME/costs?goal={goal['id']}&by=goal")
    assert "Total, with sub-goals $3.00" in costs
    assert re.search(r"Goal, without its sub-goals .* Launch \S \$1\.00", costs)
    assert "with sub-goals" not in words("/ACME/") + words("/ACME/costs?goal=none")
