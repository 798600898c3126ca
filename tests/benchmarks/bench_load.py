"""What a real `paperclip up` spends on idle agents, live runs and open dashboards, and how soon it starts."""

import html
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from types import SimpleNamespace

import httpx
import psutil
import psycopg
import pytest

from paperclip.dashboard.live import HEADER
from tests.benchmarks.timing import timed
from tests.end_to_end.company import eventually, founded
from tests.stack.instance import Instance, serving

SECONDS = 30
SLEEPER = {"command": "sleep", "args": ["600"]}
HIRE = """
from datetime import timedelta
from django.utils import timezone
from agents.models import Agent
agents = [
    Agent(company_id="{company}", name=f"Agent {{n}}", url_key=f"agent-{{n}}", adapter_config={config},
          next_timer_at=timezone.now() + timedelta(seconds={spread} * (n + 1) / {count} + {delay}), **{fields})
    for n in range({count})
]
Agent.objects.bulk_create(agents, batch_size=500)
"""
SEED = """
import sys
sys.path.append({root!r})
from agents.models import Agent
from tests.benchmarks.seed import seed
from tests.world import World
seed(World(), {count})
Agent.objects.update(next_timer_at=None)
"""


def shell(paperclip, code):
    result = paperclip.manage("shell", "-v0", "-c", code)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def hire(paperclip, company, count, *, spread=0, delay=0, **fields):
    """Their timers first fall due after `delay` seconds, evenly over `spread` more."""
    values = {"company": company.id, "config": SLEEPER, "spread": spread, "delay": delay, "fields": fields}
    shell(paperclip, HIRE.format(count=count, **values))


def seed(paperclip, count, request):
    shell(paperclip, SEED.format(root=str(request.config.rootpath), count=count))


@contextmanager
def database(paperclip):
    """Yields a function that answers a query with its one value."""
    url = shell(paperclip, "import os; print(os.environ['DATABASE_URL'])")
    with psycopg.connect(url, autocommit=True) as connection:
        yield lambda sql: connection.execute(sql).fetchone()[0]


def cpu_seconds(paperclip):
    total = 0
    for process in paperclip.processes():
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


@contextmanager
def cores_used(paperclip, what):
    """By all of its processes, PostgreSQL and Redis among them."""
    used, before, started = SimpleNamespace(), cpu_seconds(paperclip), time.monotonic()
    yield used
    used.cores = (cpu_seconds(paperclip) - before) / (time.monotonic() - started)
    print(f"\n{what}: {used.cores:.3f} of a core", end="")


def row_count(ask):
    tables = ask("SELECT array_agg(relname::text) FROM pg_stat_user_tables")
    return sum(ask(f"SELECT count(*) FROM {table}") for table in tables)


def test_ten_thousand_idle_agents(tmp_path):
    with serving(tmp_path) as paperclip, paperclip.client() as board, database(paperclip) as ask:
        company = SimpleNamespace(**board.post("/api/companies", json={"name": "Idle"}).json())
        with cores_used(paperclip, "No agents"):
            time.sleep(SECONDS)
        hire(paperclip, company, 10_000, spread=300)
        time.sleep(5)
        rows, wakes = row_count(ask), ask("SELECT last_value FROM agents_wake_id_seq")
        with cores_used(paperclip, "10,000 idle agents") as used:
            time.sleep(SECONDS)
        assert ask("SELECT sum(skipped_wakes) FROM agents_agent") >= SECONDS * 10_000 / 300
        assert (row_count(ask), ask("SELECT last_value FROM agents_wake_id_seq")) == (rows, wakes)
        assert used.cores < 0.1


def test_a_thousand_timers_in_one_second(tmp_path):
    """As many of them have work as may run at once."""
    with serving(tmp_path) as paperclip, founded(paperclip, tmp_path) as company, database(paperclip) as ask:
        hire(paperclip, company, 1000, delay=3600, wake_on_demand=False)
        for agent in company.get("{C}/agents?limit=32"):
            company.task(agent)
        due = ask("UPDATE agents_agent SET next_timer_at = now() + interval '2 s' RETURNING next_timer_at")
        served = "SELECT count(*) FROM agents_agent WHERE skipped_wakes > 0 OR status = 'running'"
        eventually(lambda: ask(served) == 1000)
        took = ask("SELECT now()") - due
        print(f"\n1,000 timers in one second: all admitted or skipped in {took.total_seconds():.1f} s", end="")
        assert ask("SELECT count(*) FROM agents_run") == 32
        assert took < timedelta(seconds=5)


def test_two_hundred_live_runs(tmp_path):
    with (
        serving(tmp_path, PAPERCLIP_MAX_LIVE_RUNS="200") as paperclip,
        founded(paperclip, tmp_path) as company,
        database(paperclip) as ask,
    ):
        company.run_once({"command": "true"})  # so that what the first run imports is not counted
        company.post("/agents/agent/pause")
        worker = paperclip.find("roles.worker")
        before = worker.memory_full_info().uss
        hire(paperclip, company, 200, proactive=True)
        running = "SELECT count(*) FROM agents_run WHERE status = 'running'"
        eventually(lambda: ask(running) == 200)
        time.sleep(5)
        with cores_used(paperclip, "200 live runs"):
            time.sleep(SECONDS)
        each = (worker.memory_full_info().uss - before) / 200 / 2**20
        connections = ask("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'")
        print(f", {each:.2f} MB each in the worker, {connections} database connections in all", end="")
        assert (ask(running), ask("SELECT count(*) FROM agents_run")) == (200, 201)
        assert each < 1
        assert connections < int(ask("SHOW max_connections")) / 4


def keep_open(paperclip, cookies, place, until):
    """Polls as the page does, and says how often it was sent anew."""
    with httpx.Client(base_url=paperclip.url, cookies=cookies, trust_env=False, timeout=30) as tab:
        version, pages = place.version, 0
        time.sleep(place.delay)
        while time.monotonic() < until:
            reply = tab.get("/ACME/", headers={HEADER: version, "HX-Request": "true"})
            if reply.raise_for_status().status_code == 200:
                version, pages = version_of(reply), pages + 1
            time.sleep(max(1 - reply.elapsed.total_seconds(), 0))
        return pages


def version_of(reply):
    return html.unescape(re.search(r'data-version="([^"]+)"', reply.text)[1])


@pytest.mark.parametrize("changes", [0, 3])
def test_fifty_open_dashboards(tmp_path, request, changes):
    with serving(tmp_path) as paperclip, paperclip.client() as board, ThreadPoolExecutor(50) as tabs:
        seed(paperclip, 1000, request)
        with httpx.Client(trust_env=False, follow_redirects=True) as browser:
            browser.get(paperclip.sign_in_link)
            browser.post(paperclip.sign_in_link, headers={"X-CSRFToken": browser.cookies["csrftoken"]})
            version = version_of(browser.get(f"{paperclip.url}/ACME/"))
        with cores_used(paperclip, f"50 open dashboards, {changes} changes in {SECONDS} s") as used:
            until = time.monotonic() + SECONDS
            places = [SimpleNamespace(version=version, delay=n / 50) for n in range(50)]
            pages = tabs.map(lambda place: keep_open(paperclip, browser.cookies, place, until), places)
            for _ in range(changes):
                time.sleep(SECONDS / (changes + 1))
                board.post("/api/issues/ACME-1/comments", json={"body": "News."}).raise_for_status()
            assert list(pages) == [changes] * 50
        assert changes or used.cores < 0.1


def test_start_backup_and_restore(tmp_path, request):
    backup = tmp_path / "backup.zip"
    with serving(tmp_path) as paperclip:
        seed(paperclip, 100_000, request)
        with timed("Backup of 100,000 tasks"):
            assert paperclip.run("backup", str(backup)).returncode == 0
        with timed("Export of 100,000 tasks"):
            assert paperclip.run("export", str(tmp_path / "acme.zip")).returncode == 0
    with Instance(tmp_path) as paperclip, timed("A warm start, until it is healthy"):
        eventually(paperclip.start().is_healthy)
    with timed("Restore of 100,000 tasks"):
        assert Instance(tmp_path, data_dir=tmp_path / "restored").run("restore", str(backup)).returncode == 0
