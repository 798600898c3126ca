"""A planted value appears in no reply, log, page or history."""

import sys

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from paperclip.adapters.process import ProcessAdapter
from paperclip.notifications.models import Channel
from paperclip.secrets.masking import REDACTED
from paperclip.secrets.models import Secret
from tests.secrets.support import PLANTED, attend, configure, database_dump, output_of, plant, reference
from tests.tasks.test_materials import upload
from tests.world import Api, ok, refused

PLAIN, AWKWARD = "plain-0a1b2c3d4e5f", 'mật"khẩu\\7a6b5c4d'
# Only digits and letters, which no escaping changes.
TRACES = ("9f8e7d6c5b4a", "0a1b2c3d4e5f", "7a6b5c4d", "pcp_run_")
CARELESS_AGENT = """
import json, os, sys, time, urllib.request

def call(path, body):
    headers = {"Authorization": "Bearer " + os.environ["PAPERCLIP_API_KEY"]}
    request = urllib.request.Request(f"{os.environ['PAPERCLIP_API_URL']}/api{path}", json.dumps(body).encode(), headers)
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()

everything = {name: os.environ[name] for name in ("INNOCENT", "PLAIN", "AWKWARD", "MODE", "PAPERCLIP_API_KEY")}
told, held = sys.argv[1:]
call(f"/issues/{told}/comments", {"body": json.dumps(everything)})
call(f"/issues/{told}/children", {"title": everything["PLAIN"], "description": " ".join(everything.values())})
call(f"/issues/{held}/checkout", {})
print(json.dumps({"output": json.dumps(everything)}), file=sys.stderr)
for byte in (everything["INNOCENT"] + everything["AWKWARD"]).encode():
    os.write(1, bytes([byte]))
    time.sleep(0.005)
os.write(1, b" and so on: sk-")
sys.exit(1)
"""


@pytest.fixture
def careless(live_world, live_server, settings):
    """A run that has said every value it has, in every way, and then failed holding a task."""
    world, settings.API_URL = live_world, live_server.url
    tasks = [world.task(world.backend)["identifier"] for _ in range(2)]
    env = {"INNOCENT": reference(plant(world)), "AWKWARD": reference(plant(world, "Odd", AWKWARD))}
    env |= {"PLAIN": PLAIN, "MODE": "production"}
    ok(configure(world, world.backend, command=sys.executable, args=["-c", CARELESS_AGENT, *tasks], env=env))
    return attend(world.backend)


def test_an_agent_that_says_everything_leaks_nothing(live_world, careless):
    board, run = live_world.board, f"/heartbeat-runs/{careless.id}"
    assert output_of(careless) == careless.stdout_excerpt == f"{REDACTED}{REDACTED} and so on: sk-"
    assert output_of(careless, "stderr").count(REDACTED) == 4
    said, silence = (live_world.comments(task)[0]["body"] for task in ("ACME-1", "ACME-2"))
    assert (said.count(REDACTED), silence.count(REDACTED)) == (4, 6)
    assert '"MODE": "production"' in said
    assert live_world.read("ACME-3")["title"] == REDACTED

    lists = [f"{{C}}/{name}" for name in ("secrets", "agents", "issues", "activity", "heartbeat-runs")]
    replies = [str(ok(board.get(path))) for path in (*lists, run, f"{run}/log", f"{run}/events")]
    browser, agent = Client(), live_world.backend
    browser.force_login(live_world.user)
    for address in (
        *(f"/ACME/{name}" for name in ("", "activity", "issues/ACME-1", "issues/ACME-2", "issues.csv")),
        *(f"/ACME/{name}" for name in ("agents/backend", "agents/backend/edit", "settings/secrets")),
        careless.get_absolute_url(),
        f"/admin/agents/agent/{agent.id}/change/",
        f"/admin/agents/run/{careless.id}/change/",
        f"/admin/secrets/secret/{Secret.objects.first().id}/change/",
    ):
        page = browser.get(address)
        assert page.status_code == 200, address
        replies.append(page.getvalue().decode())
    assert [trace for trace in TRACES for text in (*replies, database_dump()) if trace in text] == []


def test_an_error_is_masked(world, monkeypatch):
    ok(configure(world, world.backend, command=f"/missing/{PLANTED}", env={"KEY": reference(plant(world))}))
    assert attend(world.backend).error.endswith(f"/missing/{REDACTED}")
    monkeypatch.setattr(ProcessAdapter, "run", lambda self, watch: int(PLANTED))
    assert attend(world.backend).error.endswith(f"'{REDACTED}'")


def test_a_value_is_still_masked_after_it_is_rotated(world):
    secret, task = plant(world), world.task(world.backend)
    ok(configure(world, world.backend, env={"KEY": reference(secret)}))
    run = world.run(world.backend)
    ok(run.checkout(task))
    ok(world.board.post(f"/secrets/{secret['id']}/rotate", value="the-second-value"))
    blocked = ok(run.move(task, "blocked", f"Neither {PLANTED} nor the-second-value works."))
    assert blocked["blockedReason"] == f"Neither {REDACTED} nor {REDACTED} works."
    assert PLANTED not in database_dump()


def test_an_external_agents_key_is_masked_in_its_summary_and_error(world):
    agent = world.hire("Laptop", adapter_type="external", proactive=True)
    key = ok(world.board.post(f"/agents/{agent.id}/keys"))["token"]
    run = ok(Api(key).post("/agents/me/heartbeats"))
    ended = ok(Api(key).post(f"/heartbeat-runs/{run['id']}/finish", status="failed", error=key, summary=key))
    assert ended["error"] == REDACTED
    assert key not in database_dump()


def test_paths_and_ids_from_the_environment_still_work(world, tmp_path):
    goal = world.goal()
    ok(configure(world, world.backend, env={"HOME": str(tmp_path), "GOAL": goal["id"], "KEY": "/starts/like+a/path"}))
    text = f"See {tmp_path}/notes, /starts/like+a/path"
    task = ok(world.run(world.backend).create(world.backend, goalId=goal["id"], description=text))
    assert (task["goalId"], task["description"]) == (goal["id"], f"See {tmp_path}/notes, {REDACTED}")


def test_masking_takes_a_query_only_for_an_agent_with_secrets(world, django_assert_num_queries):
    task, run = world.task(world.backend), world.run(world.backend)
    with CaptureQueriesContext(connection) as bare:
        ok(run.say(task, "Hello."))
    count = len(bare)
    assert not any("secrets_" in query["sql"] for query in bare)
    for entry, extra in [(PLAIN, 0), (reference(plant(world)), 1)]:
        ok(configure(world, world.backend, env={"ONE": entry, "TWO": entry}))
        with django_assert_num_queries(count + extra):
            ok(run.say(task, "Hello."))


def test_a_channels_url_is_sealed_and_outlives_a_spell_with_the_wrong_key(world, settings):
    url, key = f"json://127.0.0.1:1/{PLANTED}", settings.ENCRYPTION_KEY
    channel = Channel.objects.create(company=world.company, name="Chat", service="JSON", url=url)
    assert PLANTED not in database_dump()
    settings.ENCRYPTION_KEY = "another machine's key"
    assert ok(world.board.get(f"/notification-channels/{channel.id}"))["url"] == "unreadable://…"
    Channel.objects.get().save()
    settings.ENCRYPTION_KEY = key
    assert Channel.objects.get().url == url


def test_an_agents_text_file_is_masked_and_its_binary_file_is_never_altered(world):
    ok(configure(world, world.backend, env={"KEY": reference(plant(world))}))
    task, run = world.task(world.backend), world.run(world.backend)
    image, log = bytes(range(256)) * 3, PLANTED.encode() + b" caf\xe9\n"
    for content in (image, log * 100_000):  # the second is read in many chunks
        attached = ok(upload(run, task, f"{PLANTED}.log", content), 201)
        stored = world.board.client.get(attached["contentPath"]).getvalue()
        assert stored == content.replace(PLANTED.encode(), REDACTED.encode())
        assert (attached["originalFilename"], attached["byteSize"]) == (f"{REDACTED}.log", len(stored))
    assert refused(upload(run, task, "core", image + log)) == (422, "secret_in_file")
