"""The dashboard's pages for webhooks, in a real browser."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connections
from playwright.sync_api import expect

from paperclip.lib.signing import is_signed
from tests.browser import PHONE, axe_violations, open_page, page, scrolls_sideways  # noqa: F401
from tests.notifications.support import PATH_TOKEN, deliver_all
from tests.world import ok


def deliver():
    """In a thread, as a worker does: this one has the browser's event loop."""
    with ThreadPoolExecutor(1) as worker:
        worker.submit(deliver_all).result()
        worker.submit(connections.close_all)


def test_a_webhook_is_added_tested_changed_and_removed(page, live_world, endpoint):  # noqa: F811
    def press(label):
        page.get_by_role("button", name=label, exact=True).first.click()

    def confirm(label):
        page.locator("summary", has_text=label).click()
        press(label)

    page.goto("/ACME/settings/webhooks")
    page.get_by_role("link", name="New webhook").click()
    page.get_by_label("URL").fill(endpoint.web_url)
    page.get_by_label("Name").fill("Tracker")
    assert axe_violations(page) == []
    press("Save")
    first = page.get_by_label("The signing secret").input_value()
    page.get_by_role("link", name="Done").click()
    press("Test")
    expect(page.get_by_text("The test reached Tracker.")).to_be_visible()
    assert is_signed(first, *endpoint.requests[0])

    page.get_by_role("link", name="Tracker").click()
    page.get_by_label("Assigned").uncheck()
    assert first not in page.content()
    assert PATH_TOKEN not in page.content()
    press("Save")
    expect(page.get_by_text("13 event types")).to_be_visible()
    endpoint.status = 500
    live_world.task(live_world.backend, title="<b>Bold</b>")
    deliver()
    page.get_by_role("link", name="Refresh").click()
    expect(page.get_by_role("link", name="Created: ACME-1 <b>Bold</b>")).to_be_visible()
    expect(page.get_by_text("Tracker: The service answered with status 500")).to_be_visible()
    assert axe_violations(page) == []

    confirm("New secret")
    second, endpoint.status = page.get_by_label("The signing secret").input_value(), 200
    press("Retry")
    expect(page.get_by_text("Queued to be sent now.")).to_be_visible()
    deliver()
    assert [is_signed(second, *request) for request in endpoint.requests] == [False, False, True]
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)
    confirm("Remove")
    expect(page.get_by_text("There are none yet.")).to_be_visible()
    assert ok(live_world.board.get("{C}/webhooks")) == []
