import pytest
from click.testing import CliRunner

from paperclip.cli.serve import worker
from paperclip.heartbeats import scheduler, worker_queues
from paperclip.heartbeats.admission import admit, claim_queued
from paperclip.lib.jobs import broker
from paperclip.lib.queues import BACKLOG_LIMIT, COMMON_QUEUE, broker_queue
from tests.admin.support import AGENTS, Admin, Page
from tests.world import ok, refused

REPO = broker_queue("repo")


@pytest.fixture
def pinned(world, announcements):
    broker().delete(REPO, COMMON_QUEUE)
    ok(world.board.patch("/agents/backend", workerQueue="repo"))
    return world.fresh(world.backend)


@pytest.fixture
def sent(django_capture_on_commit_callbacks):
    """How many jobs an action adds to the pinned queue and to the common one."""

    def count(action):
        broker().delete(REPO, COMMON_QUEUE)
        with django_capture_on_commit_callbacks(execute=True):
            action()
        return broker().llen(REPO), broker().llen(COMMON_QUEUE)

    return count


def test_only_the_board_pins_an_agent(world, pinned):
    assert ok(world.board.get("/agents/backend"))["workerQueue"] == "repo"
    assert refused(world.board.patch("/agents/backend", workerQueue="My repo")) == (400, "validation_error")
    with world.run(world.ceo) as ceo:
        assert refused(ceo.patch("/agents/backend", workerQueue=None)) == (403, "board_only")
        assert refused(ceo.post("{C}/agent-hires", name="Ada", workerQueue="repo")) == (403, "board_only")
    assert ok(world.board.patch("/agents/backend", workerQueue=None))["workerQueue"] is None


def test_the_admin_and_the_agents_page_pin_it(world):
    admin = Admin(world.user)
    admin.open(AGENTS, world.backend).follow("Edit").save(worker_queue="gpu")
    form = Page(admin.client, admin.client.get("/ACME/agents/backend/edit"))
    assert form.value("worker_queue") == "gpu"
    assert "Queuerepo" in form.save(worker_queue="repo")


def test_the_command_refuses_a_name_that_no_agent_could_have():
    result = CliRunner().invoke(worker, ["--queue", "My repo"])
    assert (result.exit_code, "small letters" in result.output) == (2, True)


def test_every_job_for_it_goes_to_its_queue(world, pinned, sent, clock):
    assert sent(lambda: world.task(pinned)) == (1, 0)
    assert sent(scheduler.dispatch_wakes) == (1, 0)
    assert sent(lambda: ok(world.board.post("/agents/backend/wakeup"))) == (1, 0)
    clock.advance(3)
    assert sent(scheduler.recover_runs) == (1, 0)
    assert sent(lambda: world.task(world.frontend)) == (0, 1)


def test_a_worker_of_another_queue_launches_nothing_even_if_told_to(world, pinned, settings):
    world.task(pinned)
    assert admit(pinned.id).reason == "other_queue"
    run = ok(world.board.post("/agents/backend/wakeup"))
    assert claim_queued(run["id"]) is None
    settings.WORKER_QUEUES = ["repo"]
    assert claim_queued(run["id"]).token


def test_a_queue_with_no_worker_stops_growing(world, pinned, sent):
    world.task(pinned)
    assert sent(lambda: [scheduler.dispatch_wakes() for _ in range(BACKLOG_LIMIT + 20)]) == (BACKLOG_LIMIT, 0)


def test_the_board_hears_once_of_a_queue_with_no_worker(world, pinned, clock, settings):
    def note_a_minute_later():
        worker_queues.mark_queues_served()
        worker_queues.report_stranded_agents()
        clock.advance(61)
        worker_queues.mark_queues_served()
        worker_queues.report_stranded_agents()
        return ok(world.board.get("/agents/backend"))["statusNote"]

    assert not note_a_minute_later()  # it has no work
    world.task(pinned)
    world.task(world.frontend)
    for _ in range(2):
        assert "paperclip worker --queue repo" in note_a_minute_later()
    settings.WORKER_QUEUES = ["repo"]
    assert not note_a_minute_later()
    assert world.notices() == ["agent_stranded"]
