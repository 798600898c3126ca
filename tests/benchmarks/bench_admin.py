"""The admin's filters, sorting and search at 100,000 tasks: pytest -s tests/benchmarks/bench_admin.py"""

from tests.admin.support import AGENTS, TASKS, Admin, page_of
from tests.benchmarks.bench_pages import LIMIT_MS, measure
from tests.benchmarks.seed import seed


def addresses(world):
    company = world.company
    goal, task = company.goals.filter(parent=None).first(), company.tasks.order_by("-comment_count").first()
    queries = ["", "p=1500", "o=-6", "o=4", "status=open", "status=done", "status=blocked", "status=board"]
    queries += [f"agent={world.backend.id}", f"goal={goal.id}", f"project={company.projects.first().id}"]
    queries += [f"agent={world.backend.id}&goal={goal.id}&status=todo", "priority=critical"]
    queries += ["q=ACME-500", "q=pricing", "q=sua+loi", "q=zebra", "q=customers", "q=staging"]
    return [
        *[f"{TASKS}?{query}" for query in queries],
        *[page_of(TASKS, task), AGENTS, "/admin/goals/goal/", "/admin/goals/project/"],
        *[f"/admin/agents/run/?{query}" for query in ("", "status=timed_out", f"agent={world.backend.id}")],
        *[f"/admin/agents/activity/?{query}" for query in ("", f"entity_id={task.id}", f"agent={world.backend.id}")],
        "/admin/autocomplete/?app_label=tasks&model_name=task&field_name=parent&term=pricing",
    ]


def test_admin_filters_and_search_answer_in_time(live_world):
    seed(live_world)
    client = Admin(live_world.user).client
    results = {address: measure(client, address) for address in addresses(live_world)}
    for address, (milliseconds, queries, _) in results.items():
        print(f"{milliseconds:7.1f} ms {queries:3} queries  {address}")
    assert [address for address, (ms, _, status) in results.items() if ms > LIMIT_MS or status != 200] == []
