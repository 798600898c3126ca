"""A scrape of /api/metrics at a million tasks: pytest -s tests/benchmarks/bench_metrics.py"""

from django.db import connection

from tasks.models import Task
from tests.benchmarks.bench_pages import measure
from tests.benchmarks.seed import execute
from tests.world import Api

DONE, OPEN = 950_000, 50_000


def multiply(task, count, after):
    """Copies of a task, finished a minute apart if it is finished."""
    own = {
        "id": "gen_random_uuid()",
        "number": f"n + {after}",
        "identifier": f"'ACME-' || n + {after}",
        "completed_at": "completed_at - n * interval '1 minute'",
    }
    columns = [field.column for field in Task._meta.concrete_fields if not field.generated]
    values = [own.get(column, connection.ops.quote_name(column)) for column in columns]
    execute(
        f"INSERT INTO tasks_task ({', '.join(map(connection.ops.quote_name, columns))}) SELECT {', '.join(values)}"
        f" FROM tasks_task, generate_series(1, {count}) n WHERE id = '{task['id']}'"
    )


def test_a_scrape_is_quick(live_world, settings):
    settings.METRICS_TOKEN = "scraper"
    live_world.finish(live_world.backend, done := live_world.task(live_world.backend))
    waiting = live_world.task(live_world.frontend)
    multiply(done, DONE, 10)
    multiply(waiting, OPEN, 10 + DONE)
    execute("VACUUM ANALYZE")

    milliseconds, queries, status = measure(Api("scraper").client, "/api/metrics")

    print(f"\n{milliseconds:.1f} ms, {queries} queries")
    assert (status, milliseconds < 250) == (200, True)
