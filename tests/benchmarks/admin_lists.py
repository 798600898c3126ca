"""How long the admin takes at 100,000 tasks: pytest -s tests/benchmarks/admin_lists.py"""

import statistics
import time

from tests.admin.support import AGENTS, TASKS, Admin, page_of
from tests.benchmarks.seed import seed

LIMIT_MS, WARM_UPS, REPEATS = 150, 8, 9  # PostgreSQL may change to a generic plan after a few calls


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


def milliseconds(client, address):
    started = time.perf_counter()
    assert client.get(address).status_code == 200
    return 1000 * (time.perf_counter() - started)


def test_admin_lists_at_100_000_tasks(live_world):
    seed(live_world)
    client, medians = Admin(live_world.user).client, {}
    for address in addresses(live_world):
        times = [milliseconds(client, address) for _ in range(WARM_UPS + REPEATS)][WARM_UPS:]
        medians[address] = round(statistics.median(times))
        print(f"{medians[address]:5} ms (fastest {min(times):.0f})  {address}")
    assert {address: ms for address, ms in medians.items() if ms > LIMIT_MS} == {}
