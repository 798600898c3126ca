"""The 10am visit, in Chromium. Each click is written out, so the tests also count them."""

from playwright.sync_api import expect

from agents.services.credentials import create_sign_in_link, ensure_owner
from tasks.models import Task
from tests.browser import PHONE
from tests.pages.support import url_of
from tests.world import BRIEF, ok

expect.set_options(timeout=15_000)


def test_the_10am_visit_on_a_phone(open_page, live_world, live_server, settings):
    world, settings.PUBLIC_URL = live_world, live_server.url
    task = world.blocked(world.backend)
    page = open_page(viewport=PHONE, timezone_id="Asia/Ho_Chi_Minh", locale="en-GB")
    page.goto(create_sign_in_link(ensure_owner()))
    page.get_by_role("button", name="Sign in").click()

    row = page.locator("#stuck-ACME-1")
    for fact in ("I need the staging password.", "Waits on CTO", "Escalates in"):
        expect(row.get_by_text(fact)).to_be_in_viewport()
    assert row.locator("time").first.get_attribute("title").endswith("GMT+7")

    row.get_by_text("Reply").click()
    page.keyboard.type("It is in the vault.\n")
    expect(row).to_contain_text("Waits on Backend to resume")
    assert world.inbox(world.backend) == [(task["id"], "resume")]


def test_a_filtered_set_is_reassigned_in_three_clicks(page, live_world):
    world = live_world
    for agent in [world.backend] * 5 + [world.designer]:
        world.task(agent)
    page.goto("/ACME/issues")
    page.locator("#filter-assignee summary").click()
    page.locator("#filter-assignee").get_by_label("Backend").check()
    expect(page).to_have_url(f"/ACME/issues?assignee={world.backend.id}")
    expect(page.locator(".row")).to_have_count(5)
    page.keyboard.press("Escape")

    page.get_by_label("Select all").check()
    page.get_by_text("Reassign").click()
    page.get_by_role("button", name="Frontend").click()
    expect(page.get_by_text("Reassigned 5 tasks.")).to_be_visible()
    assert [agent.tasks.count() for agent in (world.backend, world.frontend, world.designer)] == [0, 5, 1]


def test_changes_arrive_without_disturbing_a_draft(page, live_world):
    world = live_world
    task = world.blocked(world.backend)
    page.goto("/ACME/")
    page.locator("#stuck-ACME-1").get_by_text("Cancel", exact=True).click()
    page.keyboard.type("Half a ")

    world.blocked(world.designer, "Which logo?")
    expect(page.get_by_text("Which logo?")).to_be_attached()
    page.keyboard.type("thought")
    ok(world.board.say(task, "Go on."))
    world.finish(world.backend, task)
    expect(page.locator("#changes")).to_contain_text("finished")

    page.keyboard.type(".\n")
    expect(page.get_by_role("alert")).to_contain_text("changed after you looked")
    expect(page.get_by_label("What you typed")).to_have_value("Half a thought.")
    assert world.status(task) == "done"


def test_a_selection_and_a_search_survive_changes(page, live_world):
    world = live_world
    world.task(world.backend, title="Lỗi đăng nhập")
    world.task(world.backend, title="Other")
    page.goto("/ACME/issues")
    page.keyboard.type("/loi dang")
    expect(page.locator(".row")).to_have_count(1)
    page.get_by_label("Select ACME-1").check()
    world.task(world.backend, title="Lỗi đăng ký", priority="critical")
    expect(page.locator(".row")).to_have_count(2)
    assert [box.is_checked() for box in page.locator(".row input").all()] == [False, True]
    expect(page.locator("#search")).to_have_value("loi dang")


def test_a_task_is_written_edited_and_found(page, live_world):
    page.goto("/ACME/")
    page.keyboard.press("c")
    page.get_by_label("Title").fill("Sửa lỗi đăng nhập")
    expect(page.get_by_text("Too short a brief")).to_be_visible()
    page.get_by_label("Context").fill(BRIEF)
    page.get_by_label("Assignee").select_option(label="Backend")
    page.get_by_role("button", name="Create task").click()

    page.get_by_label("Comment", exact=True).fill("A draft")
    page.locator("#priority summary").click()
    page.get_by_role("button", name="High").click()
    expect(page.locator("#timeline")).to_contain_text("made this high priority")
    expect(page.get_by_label("Comment", exact=True)).to_have_value("A draft")
    page.get_by_role("button", name="Comment").click()
    expect(page.locator(".comment")).to_contain_text("A draft")
    expect(page.get_by_label("Comment", exact=True)).to_have_value("")

    page.goto("/ACME/goals")
    page.keyboard.press("Control+k")
    page.keyboard.type("loi dang\n")
    expect(page).to_have_url(Task.objects.get().get_absolute_url())


def test_forms_work_without_javascript(open_page, live_world):
    world = live_world
    task = world.blocked(world.backend)
    page = open_page(world.user, java_script_enabled=False)
    page.goto("/ACME/")
    page.get_by_text("Reassign", exact=True).first.click()
    page.get_by_label("New assignee").select_option(label="Frontend")
    page.get_by_role("button", name="Reassign").click()
    page.goto("/ACME/issues")
    page.get_by_label("Select ACME-1").check()
    page.get_by_text("Prioritise").click()
    page.get_by_role("button", name="Critical").click()
    page.goto(url_of(task))
    page.get_by_text("Unblock").click()
    expect(page.locator("#facts")).to_contain_text("To do")
    assert (world.waits_on(task), world.read(task)["priority"]) == (world.frontend, "critical")
