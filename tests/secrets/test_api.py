import sys

import pytest
from django.test import Client

from paperclip.secrets.masking import REDACTED
from paperclip.secrets.models import SecretVersion
from tests.secrets.support import PLANTED, attend, configure, database_dump, output_of, plant, reference
from tests.world import Api, ok, refused


def received(world, agent):
    """The value of KEY in a real process, which prints it backwards to get it past the mask."""
    ok(configure(world, agent, command=sys.executable, args=["-c", "import os; print(os.environ['KEY'][::-1])"]))
    run = attend(agent)
    return output_of(run).strip()[::-1] or run.error


def test_a_secret_is_created_renamed_rotated_and_deleted(world):
    secret = plant(world)
    path = f"/secrets/{secret['id']}"
    assert (secret["key"], secret["latestVersion"], secret["status"]) == ("deploy-key", 1, "active")
    assert refused(world.board.post("{C}/secrets", name="deploy KEY", value=PLANTED)) == (409, "secret_exists")
    assert ok(world.board.patch(path, name="Release key"))["key"] == "deploy-key"
    assert ok(world.board.post(f"{path}/rotate", value="another-value"))["latestVersion"] == 2
    assert [row["name"] for row in ok(world.board.get("{C}/secrets"))] == ["Release key"]
    assert ok(world.board.delete(path)) == {"ok": True}
    assert not SecretVersion.objects.exists()
    history = ok(world.board.get("{C}/activity?entityType=secret"))
    assert [row["action"].removeprefix("secret.") for row in history] == ["deleted", "rotated", "updated", "created"]


@pytest.mark.parametrize("value", ["short", " " * 20, "x" * 32_001, REDACTED])
def test_a_value_that_cannot_be_a_secret_is_refused(world, value):
    assert refused(world.board.post("{C}/secrets", name="Key", value=value)) == (422, "invalid_secret")
    assert ok(world.board.get("{C}/secrets")) == []


def test_only_its_own_board_reaches_a_secret(world, other_world):
    secret, ceo = plant(world), world.run(world.ceo)
    path = f"/secrets/{secret['id']}"
    for caller, status in [(ceo, 403), (Api(other_world.board.token, world.company), 404)]:
        replies = [
            caller.get("{C}/secrets"),
            caller.post("{C}/secrets", name="Mine", value="a-value-of-mine"),
            caller.get(path),
            caller.patch(path, name="Mine"),
            caller.post(f"{path}/rotate", value="a-value-of-mine"),
            caller.delete(path),
            caller.post(f"/agents/{world.backend.id}/signing-secret"),
        ]
        assert {reply.status_code for reply in replies} == {status}
    for entry in (reference(secret), "${secret:deploy-key}"):
        assert refused(configure(other_world, other_world.backend, env={"KEY": entry})) == (404, "not_found")


def test_a_signed_in_browser_can_post_with_its_csrf_token(world):
    browser = Client(enforce_csrf_checks=True, headers={"X-CSRFToken": "x" * 32})
    browser.force_login(world.user)
    browser.cookies["csrftoken"] = "x" * 32
    body = {"name": "Key", "value": PLANTED}
    ok(browser.post(f"/api/companies/{world.company.id}/secrets", body, content_type="application/json"), 201)


def test_a_run_gets_the_latest_or_the_pinned_version(world):
    secret = plant(world)
    ok(configure(world, world.backend, env={"KEY": reference(secret)}))
    pinned = ok(configure(world, world.frontend, env={"KEY": "${secret:deploy-key@1}"}))
    assert pinned["adapterConfig"]["env"]["KEY"] == reference(secret, 1) | {"key": "deploy-key"}
    ok(world.board.post(f"/secrets/{secret['id']}/rotate", value="the-second-value"))
    assert (received(world, world.backend), received(world, world.frontend)) == ("the-second-value", PLANTED)
    assert refused(configure(world, world.backend, env={"KEY": reference(secret, 3)})) == (422, "unknown_version")


@pytest.mark.parametrize("entry", [{"type": "secret_ref"}, "Bearer ${secret:deploy-key}", REDACTED, 7])
def test_an_entry_that_would_mislead_the_agent_is_refused(world, entry):
    plant(world)
    reply = configure(world, world.backend, env={"KEY": entry})
    assert refused(reply) == (400, "validation_error")
    assert "KEY" in reply.json()["error"]


def test_a_secret_in_use_is_not_deleted(world):
    secret = plant(world)
    ok(configure(world, world.backend, env={"KEY": reference(secret)}))
    reply = world.board.delete(f"/secrets/{secret['id']}")
    assert refused(reply) == (409, "secret_in_use")
    assert "Backend" in reply.json()["error"]
    ok(world.board.post(f"/agents/{world.backend.id}/terminate"))
    ok(world.board.delete(f"/secrets/{secret['id']}"))


def test_saving_what_was_read_changes_nothing(world):
    read = ok(configure(world, world.backend, env={"KEY": PLANTED, "OTHER": reference(plant(world)), "EMPTY": ""}))
    stored = world.fresh(world.backend).adapter_config
    assert read["adapterConfig"]["env"]["KEY"] == {"type": "plain", "value": REDACTED}
    ok(configure(world, world.backend, **read["adapterConfig"]))
    ok(configure(world, world.backend, env=read["adapterConfig"]["env"] | {"KEY": PLANTED}))
    assert world.fresh(world.backend).adapter_config == stored
    assert received(world, world.backend) == PLANTED


def test_a_sealed_value_given_to_another_agent_is_not_opened(world):
    ok(configure(world, world.backend, env={"KEY": PLANTED}))
    ciphertext = world.fresh(world.backend).adapter_config["env"]["KEY"]["value"]
    ok(configure(world, world.frontend, env={"KEY": ciphertext}))
    assert received(world, world.frontend) == ciphertext


def test_a_run_token_reads_only_its_own_secrets_and_that_is_recorded(world):
    ok(configure(world, world.backend, env={"KEY": reference(plant(world))}))
    plant(world, "Other")
    run = world.run(world.backend)
    assert [secret["key"] for secret in ok(run.get("/agents/me/secrets"))["secrets"]] == ["deploy-key"]
    assert ok(run.post("/agents/me/secrets/deploy-key/value")) == {"key": "deploy-key", "value": PLANTED, "version": 1}
    assert run.post("/agents/me/secrets/other/value").status_code == 404
    assert ok(world.board.get("{C}/activity?entityType=secret"))[0]["action"] == "secret.read"
    keyed = Api(ok(world.board.post(f"/agents/{world.backend.id}/keys"))["token"], **{"X-Paperclip-Run-Id": run.run.id})
    assert refused(keyed.post("/agents/me/secrets/deploy-key/value")) == (403, "run_token_required")


def test_with_another_key_a_run_says_why_and_the_values_can_be_entered_again(world, settings):
    secret = plant(world)
    ok(configure(world, world.backend, env={"KEY": reference(secret)}))
    ok(configure(world, world.frontend, env={"KEY": PLANTED}))
    settings.ENCRYPTION_KEY = "another machine's key"
    for agent in (world.backend, world.frontend):
        assert "env.KEY cannot be decrypted" in received(world, agent)
    ok(world.board.post(f"/secrets/{secret['id']}/rotate", value="entered-again"))
    ok(configure(world, world.frontend, env={"KEY": "entered-again"}))
    assert {received(world, agent) for agent in (world.backend, world.frontend)} == {"entered-again"}


def test_the_key_is_generated_apart_from_djangos_and_stays_out_of_the_database(world, settings):
    plant(world)
    file = settings.DATA_DIR / "encryption-key"
    assert file.read_text() == settings.ENCRYPTION_KEY != settings.SECRET_KEY
    assert file.stat().st_mode & 0o077 == 0
    assert settings.ENCRYPTION_KEY not in database_dump()
