"""`paperclip demo`, installed and run as a stranger would."""

import re
from urllib.parse import urljoin

import httpx
import pytest

from tests.end_to_end.company import eventually
from tests.end_to_end.demo import Acme
from tests.install.account import account
from tests.stack.instance import Instance

pytestmark = pytest.mark.install

STRAYS = ("tasks.py", "agents.py", "goals.py", "paperclip.py", "celery.py")


def sign_in(browser, link):
    [token] = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(link).raise_for_status().text)
    return browser.post(link, data={"csrfmiddlewaretoken": token}).raise_for_status()


def load_assets(browser, page):
    """Fetch all that a page links to, and return the paths."""
    paths = set()
    for address in re.findall(r'<(?:link|script|img)\b[^>]*\s(?:href|src)="([^"]+)"', page.raise_for_status().text):
        url = httpx.URL(urljoin(str(page.url), address))
        assert url.netloc == page.url.netloc
        asset = browser.get(url).raise_for_status()
        assert asset.content
        assert "html" not in asset.headers["Content-Type"], url
        paths.add(url.path)
    return paths


def check_pages(browser, link):
    overview = sign_in(browser, link)
    assert "Acme" in overview.text
    browser.headers["X-CSRFToken"] = next(value for name, value in browser.cookies.items() if "csrf" in name)
    assert {"/static/css/base.css", "/static/vendor/htmx/htmx.min.js"} <= load_assets(browser, overview)

    admin = browser.get("/admin/")
    assert admin.url.path == "/admin/"
    assert {"/static/admin/css/base.css", "/static/admin-theme/shell.css"} <= load_assets(browser, admin)

    assert any(path.endswith("/swagger-ui-bundle.js") for path in load_assets(browser, browser.get("/api/docs")))


def check_a_heartbeat(acme):
    def finished_by_an_agent():
        moves = (move for task in acme.get("{C}/issues?status=done") for move in acme.moves(task))
        return [move["runId"] for move in moves if move["toStatus"] == "done" and move["runId"]]

    run_id = eventually(finished_by_an_agent, seconds=180)[0]
    eventually(lambda: acme.get(f"/heartbeat-runs/{run_id}"), lambda run: run["status"] == "succeeded")


@pytest.mark.parametrize("user", ["root", "ordinary"])
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_serves_its_pages_and_lands_a_change(request, origin, user):
    with account(user) as stranger, Instance(stranger.home / "work", demo=True) as demo:
        if origin == "wheel":
            stranger.install(stranger.receive(request.getfixturevalue("wheel")))
        else:
            stranger.install(f"git+{stranger.receive(request.getfixturevalue('source')).as_uri()}")
        demo.scratch.mkdir()
        for stray in STRAYS:
            (demo.scratch / stray).write_text("raise SystemExit('a stray file was imported')")
        stranger.own(demo.scratch)
        demo.environment = stranger.environment | {
            "PAPERCLIP_DATA_DIR": str(demo.data_dir),
            "PAPERCLIP_DEMO_SPEED": "10",
        }

        demo.launch("demo", "--port", str(demo.port), program=stranger.command("paperclip"))
        link = demo.wait_for(r"Sign in: (\S+)\n", 600)[1]

        assert (demo.data_dir.stat().st_uid == 0) == (user == "root")
        with httpx.Client(base_url=demo.url, follow_redirects=True, timeout=60, trust_env=False) as browser:
            check_pages(browser, link)
            check_a_heartbeat(acme := Acme(demo, browser))
            acme.approve_the_late_fee()
        assert demo.stop() == 0
        assert "Traceback" not in demo.output
