import pytest

from paperclip.stack.processes import wait_until
from tests.notifications.support import PASSWORD, PATH_TOKEN, Endpoint
from tests.stack.instance import serving
from tests.world import ok


@pytest.mark.slow
def test_beat_delivers_past_an_endpoint_that_hangs(tmp_path, endpoint):
    with serving(tmp_path) as paperclip, paperclip.client() as board, Endpoint("hang") as hanging, Endpoint() as hook:
        company = "/api/companies/" + ok(board.post("/api/companies", json={"name": "Acme", "digestTime": None}))["id"]
        for url in (hanging.url + "?rto=600", endpoint.url):
            ok(board.post(f"{company}/notification-channels", json={"url": url}))
        ok(board.post(f"{company}/webhooks", json={"url": hook.web_url, "events": ["issue.status.blocked"]}))
        [me] = ok(board.get(f"{company}/members"))
        for number in range(3):
            task = ok(board.post(f"{company}/issues", json={"title": f"Task {number}", "assigneeUserId": me["id"]}))
            ok(board.patch(f"/api/issues/{task['id']}", json={"status": "blocked", "comment": "Stuck."}))

        wait_until(lambda: len(endpoint.received) == len(hook.received) == 3 and hanging.received, 60)
        assert [event["issue"]["url"] for event in hook.received] == [
            f"{paperclip.url}/ACM/issues/ACM-{number + 1}" for number in range(3)
        ]
        assert [message["title"] for message in endpoint.received] == [
            f"Blocked: ACM-{number + 1} Task {number}" for number in range(3)
        ]
        assert endpoint.received[0]["message"].endswith(f"{paperclip.url}/ACM/issues/ACM-1")
        assert len(hanging.received) == 1
        assert paperclip.is_healthy()
    assert PASSWORD not in paperclip.output
    assert PATH_TOKEN not in paperclip.output
