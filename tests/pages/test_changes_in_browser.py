"""Reviewing a diff in Chromium."""

import pytest
from playwright.sync_api import expect

from tasks.models import Check
from tests.browser import PHONE, axe_violations, scrolls_sideways
from tests.pages.code import EDIT_CART, changes_url, hand_in_again, in_review, shop
from tests.workspaces.conftest import own_data  # noqa: F401

pytestmark = pytest.mark.slow
expect.set_options(timeout=15_000)

LAPTOP = {"viewport": {"width": 1366, "height": 657}}
TOUCH = {"viewport": PHONE, "has_touch": True, "color_scheme": "dark"}


@pytest.fixture
def team(live_world, repository):
    return shop(live_world, repository)


def line(page, text):
    return page.locator(".lines p", has_text=text).first


@pytest.mark.parametrize("device", [LAPTOP, TOUCH], ids=["laptop", "phone"])
def test_a_member_comments_on_lines_and_then_approves(open_page, live_world, team, device):
    task, page = in_review(team), open_page(live_world.user, **device)

    def press(control):
        control.tap() if device is TOUCH else control.click()

    page.goto("/ACME/")
    press(page.get_by_role("link", name="Review the changes"))
    expect(page.locator(".lines .k").first).to_have_text("def")
    press(line(page, "item.count"))
    page.keyboard.type("What if it is None?")
    press(line(page, "return amount - discount"))
    page.keyboard.type("Keep ")

    # A live update leaves the diff and the cursor alone.
    Check.objects.update(status="running", output="Still going")
    expect(page.locator(".log")).to_contain_text("Still going")
    Check.objects.update(status="passed")
    page.keyboard.type("this.")
    page.reload()
    expect(page.get_by_label("Comment on removed line 7")).to_have_value("Keep this.")
    expect(page.locator("#line-comment-count")).to_have_text("2 line comments")
    expect(page.get_by_role("button", name="Approve")).to_be_in_viewport()
    assert (axe_violations(page), scrolls_sideways(page)) == ([], False)

    press(page.get_by_role("button", name="Request changes"))
    expect(page.locator("#gates")).to_contain_text("Changes requested")
    expect(page.locator(".remark")).to_have_count(0)
    assert all(words in team.last_comment(task) for words in ("line 6:", "item.count", "None?", "Keep this."))

    team.work(task, "echo '# Done' >> app/cart.py && git commit -qam Mend")
    team.deliver()
    press(page.get_by_role("link", name="Show the new changes"))
    expect(line(page, "# Done")).to_be_attached()
    expect(page.locator("#line-comment-count")).to_be_empty()
    press(page.get_by_role("button", name="Approve"))
    expect(page.locator("#gates")).to_contain_text("In the queue")
    team.deliver()
    expect(page.locator("#gates")).to_contain_text("Landed on main")


def test_new_code_is_not_approved_unseen_and_costs_no_draft(page, team):
    task = in_review(team, "seq 8000 > big.txt" + EDIT_CART)
    page.goto(changes_url(task))
    page.locator(".lines p[tabindex]").first.focus()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("Name it sum.")
    page.locator(".file", has_text="big.txt").scroll_into_view_if_needed()
    page.get_by_role("link", name="Show more lines").click()
    expect(page.locator("p[data-new='1999']")).to_have_text("1999")

    hand_in_again(team, task)
    expect(page.locator("#gates")).to_contain_text("2 commits")
    expect(page.locator("#outdated")).to_be_visible()
    expect(page.locator("#verdict-done")).to_be_hidden()
    expect(page.locator(".file", has_text="unseen")).to_have_count(0)
    page.reload()
    assert all(words in page.locator("#review-comment").input_value() for words in ("def total", "Name it sum."))


def test_one_click_protects_test_and_ci_configuration(page, team):
    team.set(protectedPaths=["secrets", "Makefile"])
    page.goto(f"/ACME/projects/{team.id}/repository")
    page.get_by_role("button", name="Protect test and CI configuration").click()
    paths = page.get_by_label("Protected paths").input_value().split()
    assert (paths[0], paths.count("Makefile"), ".github/workflows" in paths) == ("secrets", 1, True)
