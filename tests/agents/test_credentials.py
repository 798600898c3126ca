from django.test import Client

from agents.models import AgentKey
from agents.services.credentials import create_sign_in_link, ensure_owner, redeem_sign_in_link
from tests.world import Api, ok, refused


def test_no_credentials_is_401_on_loopback_too(world):
    reply = Client(REMOTE_ADDR="127.0.0.1").get("/api/companies")
    assert (*refused(reply), reply["WWW-Authenticate"]) == (401, "unauthenticated", "Bearer")


def test_a_bad_token_never_falls_back_to_the_cookie(world):
    client = Client()
    client.force_login(world.user)
    ok(client.get("/api/companies"))
    for header in ("Bearer nonsense", "Bearer pcp_board_0", "Bearer ", "Basic abc", "Bearer \xff"):
        assert client.get("/api/companies", headers={"Authorization": header}).status_code == 401


def test_a_write_by_cookie_needs_the_csrf_token(world):
    client = Client(enforce_csrf_checks=True)
    client.force_login(world.user)
    assert client.post("/api/companies", {"name": "X"}, content_type="application/json").status_code == 403


def test_a_key_is_shown_once_stored_hashed_and_can_be_revoked(world):
    key = ok(world.board.call("post", "/agents/backend/keys", {"name": "laptop"}, **{"Idempotency-Key": "k"}), 201)
    assert key["token"] not in str(AgentKey.objects.values().get())
    assert "token" not in ok(world.board.get("/agents/backend/keys"))[0]
    assert ok(Api(key["token"]).get("/agents/me"))["name"] == "Backend"
    ok(world.board.delete(f"/agents/backend/keys/{key['id']}"))
    assert refused(Api(key["token"]).get("/agents/me")) == (401, "invalid_token")


def test_a_board_token_can_be_revoked(world):
    key = ok(world.board.post("/board-api-keys", name="ci"), 201)
    ok(Api(key["token"]).delete(f"/board-api-keys/{key['id']}"))
    assert Api(key["token"]).get("/companies").status_code == 401


def test_a_run_token_cannot_name_another_run(world):
    other, run = world.run(world.frontend), world.run(world.backend)
    reply = Api(run.token, **{"X-Paperclip-Run-Id": str(other.run.id)}).get("/agents/me")
    assert refused(reply) == (422, "agent_jwt_run_id_mismatch")


def test_a_sign_in_link_works_once_and_expires(db, clock):
    owner = ensure_owner()
    assert (ensure_owner(), owner.has_usable_password()) == (owner, False)
    used, late = (create_sign_in_link(owner).rpartition("/")[2] for _ in range(2))
    assert [redeem_sign_in_link(used), redeem_sign_in_link(used)] == [owner, None]
    clock.advance(25 * 3600)
    assert redeem_sign_in_link(late) is None
