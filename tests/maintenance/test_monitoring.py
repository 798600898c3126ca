"""Health and metrics."""

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from paperclip.celery import app
from paperclip.heartbeats import scheduler
from paperclip.lib.jobs import broker
from paperclip.maintenance import health as status
from paperclip.maintenance import jobs
from paperclip.stack import schema
from tests.world import Api, ok, refused


def test_the_known_migrations_are_those_that_django_loads():
    assert schema.known_migrations() == {".".join(key) for key in MigrationLoader(None).disk_migrations}


def test_every_scheduled_job_exists(settings):
    app.loader.import_default_modules()
    assert settings.CELERY_BEAT_SCHEDULE.keys() <= app.tasks.keys()


@pytest.mark.parametrize(
    ("change", "words"),
    [("record_applied", "older than its database"), ("record_unapplied", "newer than its database")],
)
def test_health_tells_of_code_that_does_not_match_the_schema(db, change, words):
    name = "9999_future" if change == "record_applied" else "0001_initial"
    getattr(MigrationRecorder(connection), change)("tasks", name)

    reply = Client().get("/api/health")

    assert (reply.status_code, reply.json()["status"], reply.json()["checks"]["schema"]) == (503, "unavailable", False)
    assert words in reply.json()["problems"][0]


def test_a_worker_left_behind_by_an_upgrade_shows_in_the_health_of_any_web_server(db, monkeypatch, caplog, request):
    request.addfinalizer(lambda: broker().delete(status.STALE_WORKER_KEY))
    scheduler.mark_tick_finished()
    jobs.check_schema()
    assert ok(Client().get("/api/health"))["status"] == "ok"

    with monkeypatch.context() as old_code:
        old_code.setattr(schema, "known_migrations", frozenset)
        jobs.check_schema()

    health = ok(Client().get("/api/health"))
    assert (health["status"], health["checks"]["workers"]) == ("degraded", False)
    assert "older than its database" in caplog.text


@pytest.fixture
def scrape(settings):
    settings.METRICS_TOKEN = "scraper"

    def read():
        families = text_string_to_metric_families(Api("scraper").get("/metrics").text)
        return {(s.name.removeprefix("paperclip_"), *s.labels.values()): s.value for f in families for s in f.samples}

    return read


def test_metrics_need_their_own_token_which_opens_nothing_else(world, settings):
    assert Api("").get("/metrics").status_code == 401
    settings.METRICS_TOKEN = "scraper"

    for reply in (Client().get("/api/metrics"), world.board.get("/metrics"), Api("é").get("/metrics")):
        assert refused(reply) == (401, "invalid_token")
    assert Api("scraper").get("/companies").status_code == 401


def test_metrics_count_each_company(world, other_world, scrape):
    world.finish(world.backend, world.task(world.backend))
    world.blocked(world.ceo)
    world.task(world.frontend)
    world.run(world.frontend)

    found = scrape()

    assert [found["open_tasks", "ACME", name] for name in ("todo", "blocked", "backlog")] == [1, 1, 0]
    for name in ("tasks_done_last_hour", "tasks_waiting_on_board", "live_runs"):
        assert (found[name, "ACME"], found[name, "GLX"]) == (1, 0)
    assert found["runs_last_hour", "ACME", "succeeded"] == 2
    assert (found["agents", "GLX", "idle"], found["health", "database"]) == (6, 1)


def test_a_scrape_takes_no_more_queries_with_more_companies(world, scrape, request):
    with CaptureQueriesContext(connection) as queries:
        scrape()
    count = len(queries)
    request.getfixturevalue("other_world").task()

    with CaptureQueriesContext(connection) as queries:
        scrape()

    assert len(queries) == count
