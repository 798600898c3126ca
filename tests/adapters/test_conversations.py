import pytest

from paperclip.adapters.models import Conversation
from tests.adapters.standin import init, is_refused, prints, request, result, says, succeeds
from tests.world import Api, ok

LOST = "echo 'No conversation found' >&2; exit 1"


def resumed(cli):
    return [start.option("--resume") for start in cli.starts]


def booked(run):
    return [run["usageJson"][key] for key in ("inputTokens", "billedMicros", "estimatedMicros")]


def test_each_agent_and_task_has_its_own(ada, hire, world):
    first = world.task(ada)
    ada.run(succeeds("for-first"))
    urgent = world.task(ada, priority="critical")
    ada.run(succeeds("for-urgent"))
    assert resumed(ada) == [None]

    ok(world.board.assign(urgent, bo := hire("Bo")))
    bo.run(succeeds("bos"))
    ada.run(succeeds("for-first"))
    assert (resumed(bo), resumed(ada), ada.starts[0].data["now"][0]["task"]) == (
        [None],
        ["for-first"],
        first["identifier"],
    )


def test_a_dead_one_gets_one_fresh_retry_and_is_dropped(ada):
    ada.run(succeeds("dead"))
    assert ada.run(LOST, succeeds("new"))["status"] == "succeeded"
    assert resumed(ada) == ["dead", None]

    assert ada.run(LOST, LOST)["status"] == "failed"
    assert resumed(ada) == ["new", None]
    ada.run(succeeds())
    assert resumed(ada) == [None]


def test_an_outage_does_not_drop_it(ada):
    ada.run(succeeds())
    ada.run(is_refused(503, "Try later"))
    assert resumed(ada) == ["s1"]
    assert Conversation.objects.get().session_id == "s1"


def test_it_rotates_at_the_size_limit(hire):
    ada = hire(sessionLimitTokens=5000)
    ada.run(succeeds("long"))
    ada.run(succeeds("long", "word " * 4000))
    assert resumed(ada) == ["long"]
    ada.run(succeeds("short"))
    assert resumed(ada) == [None]
    ada.run(succeeds("short"))
    assert resumed(ada) == ["short"]


@pytest.mark.parametrize("change", [{"env": {"ANTHROPIC_API_KEY": "another"}}, {"cwd": "/"}])
def test_it_belongs_to_one_account_and_directory(ada, change):
    ada.run(succeeds())
    ada.configure(**change)
    ada.run(succeeds())
    assert resumed(ada) == [None]


def test_an_id_that_reads_as_an_option_is_not_kept(ada):
    ada.run(succeeds("--dangerously-skip-permissions"))
    assert not Conversation.objects.exists()


def test_it_follows_the_task_that_was_taken_when_an_offer_is_lost(ada, world):
    _, taken = (world.task(offeredToAgentIds=[str(ada.id), str(world.backend.id)]) for _ in range(2))
    admitted = ada.admit()
    run = Api(admitted.token, world.company)
    ok(run.checkout(taken))
    ok(run.release(taken))
    ada.run(succeeds(), admitted=admitted)
    assert str(Conversation.objects.get().task_id) == taken["id"]


def test_running_totals_are_billed_by_difference(ada):
    dated = "claude-sonnet-4-5-20250929"
    assert booked(ada.run(prints(init(), request(100, dated), says(), result(100, 0.25)))) == [100, 250_000, 0]
    # The total also has a request that was not streamed.
    assert booked(ada.run(prints(init(), request(200, dated), says(), result(330, 0.75)))) == [230, 500_000, 0]


@pytest.mark.parametrize("remembered", [1000, 0], ids=["the CLI remembers it", "the CLI lost it"])
def test_a_killed_run_keeps_its_usage_and_it_is_not_billed_again(ada, remembered):
    killed = ada.run(prints(init(), request(1000), says(), then="kill -9 $$"))
    assert (killed["signal"], booked(killed)) == ("SIGKILL", [1000, 0, 3000])

    assert booked(ada.run(prints(init(), request(10), says(), result(remembered + 10, 1)))) == [10, 0, 30]
    assert resumed(ada) == ["s1"]
    assert booked(ada.run(prints(init(), request(20), says(), result(remembered + 30, 1.5)))) == [20, 500_000, 0]


def test_a_cli_that_silently_starts_anew_is_billed_in_full(ada):
    ada.run(prints(init("old"), says(), result(500, 1)))
    assert booked(ada.run(prints(init("new"), says(), result(700, 2)))) == [700, 2_000_000, 0]


def test_a_guessed_price_is_not_taken_as_billed(ada):
    run = ada.run(prints(init(), request(10, "local-llama"), says(), result(10, 9, costBasis="unknown")))
    assert (run["usageJson"]["costMicros"], run["usageJson"]["unknownTokens"]) == (None, 10)


@pytest.mark.parametrize(("config", "covered"), [({}, 1), ({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, 0)])
def test_only_a_subscription_login_counts_as_covered(hire, config, covered):
    run = hire(**config).run(prints(init(key_source="none"), request(10), says(), result(10, 1)))
    assert run["usageJson"]["coveredCount"] == covered
