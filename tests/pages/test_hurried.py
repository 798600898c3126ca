"""The pages as a hurried person uses them: with a mouse, a small screen, a slow network and Back."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from agents.models import Company
from agents.services.credentials import create_sign_in_link, ensure_owner
from tasks.models import Task
from tests.adapters.repository import make_repository
from tests.admin.support import TASKS, page_of
from tests.browser import PHONE
from tests.pages.support import url_of
from tests.requests import request_approval
from tests.world import BRIEF, ok

pytestmark = pytest.mark.slow
expect.set_options(timeout=15_000)

LAPTOP = {"width": 1366, "height": 657}
LATENCY_MS = 400
on_both_screens = pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])


def slowed(page):
    network = {"offline": False, "latency": LATENCY_MS, "downloadThroughput": -1, "uploadThroughput": -1}
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", network)
    return page


@pytest.fixture
def laptop(open_page, live_world):
    return slowed(open_page(live_world.user, viewport=LAPTOP))


def middle(control):
    control.scroll_into_view_if_needed()
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def press(page, name, clicks=1):
    """Click where the button is. Playwright's own click would wait until nothing covers it."""
    page.wait_for_load_state()
    page.mouse.click(*middle(page.get_by_role("button", name=name, exact=True).first), click_count=clicks)


def comment_box(page):
    return page.get_by_label("Comment", exact=True)


@on_both_screens
def test_first_start_with_double_clicks_and_back(open_page, live_server, settings, screen, worker, tmp_path):
    settings.PUBLIC_URL = live_server.url
    page = slowed(open_page(viewport=screen))
    page.goto(create_sign_in_link(ensure_owner()))
    press(page, "Sign in", 2)
    for goes_back in (True, False):
        page.get_by_label("Company name").fill("Acme")
        press(page, "Continue", 2)
        page.wait_for_url("**/goals/new*")
        if goes_back:
            page.go_back()
    page.get_by_label("Title").fill("Launch")
    page.mouse.dblclick(*middle(page.locator("main footer button")))
    for name in ("mistake", "site"):
        page.get_by_label("Working directory").fill(str(make_repository(tmp_path / name)))
        press(page, "Try and continue", 2)
        page.wait_for_url("**/agents/new*")
        if name == "mistake":
            page.go_back()
    page.get_by_label("Name", exact=True).fill("Ada")
    page.locator("[name='process.command']").fill("true")
    press(page, "Hire", 2)
    page.wait_for_url("**/issues/new*")
    page.get_by_label("Title").fill("First")
    page.get_by_label("Context").fill(BRIEF)
    expect(page.get_by_label("Project", exact=True)).to_be_visible()
    press(page, "Create task", 2)
    expect(page.get_by_text("Created ACM-1.")).to_be_visible()
    company = Company.objects.get()
    assert [rows.count() for rows in (company.goals, company.agents, company.tasks, company.projects)] == [1] * 4
    assert company.tasks.get().project.name == "site"


@on_both_screens
def test_the_10am_visit(open_page, live_world, screen):
    world = live_world
    blocked = world.blocked(world.ceo)
    reviews = [world.finish(world.ceo, world.task(world.ceo), "in_review") for _ in range(2)]
    page = slowed(open_page(world.user, viewport=screen))
    page.goto("/ACME/")
    page.mouse.click(*middle(page.get_by_text("Reply", exact=True)))
    page.keyboard.type("It is in the vault.")
    press(page, "Send", 2)
    expect(page.get_by_text("It is back with CEO")).to_be_visible()

    # The second click of a slow double click comes after the next row has taken the first one's place.
    page.wait_for_timeout(700)
    place = middle(page.get_by_role("button", name="Approve").first)
    page.mouse.click(*place)
    page.locator("#stuck-ACME-2").wait_for(state="detached")
    page.mouse.click(*place)
    page.wait_for_timeout(2 * LATENCY_MS)
    assert [world.status(task) for task in reviews] == ["done", "in_review"]
    assert len(world.comments(blocked)) == 2

    press(page, "Approve")
    expect(page.get_by_text("Nothing waits on you.")).to_be_visible()


def test_a_double_click_on_start_does_not_finish_the_task(page, live_world):
    task = live_world.task(assigneeUserId=str(live_world.user.id))
    page.goto(url_of(task))
    place = middle(page.get_by_role("button", name="Start"))
    page.mouse.click(*place)
    expect(page.get_by_role("button", name="Mark done")).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(LATENCY_MS)
    assert live_world.status(task) == "in_progress"


@on_both_screens
def test_back_in_the_admin_undoes_no_work(open_page, live_world, screen):
    world = live_world
    tasks = [world.task(world.backend) for _ in range(3)]
    page = slowed(open_page(world.user, viewport=screen))
    page.goto(TASKS)
    page.goto(page_of(TASKS, tasks[0]))
    ok(world.board.assign(tasks[0], world.cto))
    ok(world.board.edit(tasks[1], priority="critical"))
    page.go_back()
    page.get_by_label("Priority of ACME-3").select_option("low")
    press(page, "Save changes", 2)
    expect(page.get_by_text("Saved 1 task.")).to_be_visible()
    assert [(task.assignee_agent, task.priority) for task in Task.objects.order_by("number")] == [
        (world.cto, "medium"),
        (world.backend, "critical"),
        (world.backend, "low"),
    ]

    page.goto(page_of(TASKS, tasks[0]))
    page.get_by_label("Title").fill("Mine")
    page.goto(TASKS)
    ok(world.board.edit(tasks[0], description="The agent's brief."))
    page.go_back()
    press(page, "Save")
    expect(page.get_by_text("Saved ACME-1 Mine: title.")).to_be_visible()
    assert world.read(tasks[0])["description"] == "The agent's brief."


def test_an_admins_edits_outlast_a_comment_and_paging_and_stay_old(laptop, live_world, monkeypatch):
    monkeypatch.setattr("agents.admin.base.BoardAdmin.list_per_page", 1)
    page, world = laptop, live_world
    first, second = world.task(world.backend), world.task(world.backend)
    page.goto(page_of(TASKS, first))
    page.get_by_label("Title").fill("Mine")
    press(page, "Comment")
    page.get_by_label("Markdown").fill("Hello.")
    ok(world.board.edit(first, title="Theirs"))
    press(page, "Comment")
    expect(page.get_by_text("Your unsaved changes are back.")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_text("It is now: Theirs")).to_be_visible()
    press(page, "Save")
    expect(page.get_by_text("Saved ACME-1 Mine")).to_be_visible()

    page.get_by_label("Priority of ACME-2").select_option("low")
    page.wait_for_load_state()
    page.goto(f"{TASKS}?p=2")
    expect(page.get_by_text("1 unsaved edit is not on this page.")).to_be_visible()
    page.goto(TASKS)
    press(page, "Save changes")
    expect(page.get_by_text("Saved 1 task.")).to_be_visible()
    expect(page.locator(".draft-note")).to_have_count(0)
    assert world.read(second)["priority"] == "low"


def test_a_comment_outlasts_saving_and_reloading(laptop, live_world):
    page, task = laptop, live_world.task(live_world.backend)
    page.goto(url_of(task))
    comment_box(page).fill("First.")
    page.keyboard.press("Control+Enter")
    page.keyboard.type(" Second")
    expect(page.locator(".comment")).to_contain_text("First.")
    expect(comment_box(page)).to_have_value("Second")
    page.goto(f"{url_of(task)}?history=all")
    expect(comment_box(page)).to_have_value("Second")
    press(page, "Comment")
    expect(page.locator(".comment")).to_have_count(2)
    page.reload()
    expect(comment_box(page)).to_have_value("")


def test_a_new_task_outlasts_the_end_of_the_session_but_a_secret_is_not_kept(laptop, live_world):
    page, user = laptop, live_world.user
    page.goto("/ACME/agents/new")
    page.get_by_label("Name", exact=True).fill("Ada")
    page.locator("[name='process.env']").fill("KEY=s3cret")
    kept = page.evaluate("JSON.stringify(sessionStorage)")
    assert ("Ada" in kept, "s3cret" in kept) == (True, False)
    page.goto("/ACME/issues/new")
    page.get_by_label("Title").fill("Kept")
    page.get_by_label("Context").fill(BRIEF)
    page.get_by_label("Assignee").select_option(label="Backend")
    Session.objects.all().delete()
    user.set_password("a long and unusual phrase")
    user.save()
    press(page, "Create task")
    page.get_by_label("Username").fill(user.username)
    page.get_by_label("Password").fill("a long and unusual phrase")
    press(page, "Sign in")
    expect(page.get_by_label("Title")).to_have_value("Kept")
    press(page, "Create task")
    expect(page.get_by_text("Created ACME-1.")).to_be_visible()
    assert Task.objects.get().assignee_agent == live_world.backend


def test_a_comment_whose_reply_was_lost_says_so_and_is_posted_once(page, live_world):
    task = live_world.task(live_world.backend)

    def lose_the_reply(route):
        if route.request.method == "POST":
            route.fetch(max_redirects=0, headers=route.request.all_headers())
            page.context.clear_cookies(name="form_done")
        route.abort()

    page.goto(url_of(task))
    page.route("**/ACME-1", lose_the_reply)
    comment_box(page).fill("Once.")
    press(page, "Comment")
    page.wait_for_timeout(2500)  # Polls fail meanwhile, and must not replace the message.
    expect(page.get_by_text("That may not have gone through.")).to_be_visible()
    page.unroute("**/ACME-1")
    page.reload()
    expect(comment_box(page)).to_have_value("Once.")
    press(page, "Comment")
    expect(comment_box(page)).to_have_value("")
    assert len(live_world.comments(task)) == 1


def test_updates_do_not_scroll_to_the_comment_in_the_address(laptop, live_world):
    page, task = laptop, live_world.task(live_world.backend)
    first, *_ = [ok(live_world.board.say(task, f"Comment {number}")) for number in range(15)]
    page.goto(f"{url_of(task)}#comment-{first['id']}")
    comment_box(page).click()
    ok(live_world.board.say(task, "The latest"))
    expect(page.get_by_text("The latest")).to_be_attached()
    page.wait_for_timeout(300)
    expect(page.get_by_text("Comment 14")).to_be_in_viewport()


def test_a_tick_keeps_the_version_that_was_ticked(laptop, live_world):
    page, task = laptop, live_world.task(live_world.backend)
    page.goto("/ACME/issues")
    page.get_by_label("Select ACME-1").check()
    page.locator("#bulk-cancel summary").click()
    page.keyboard.type("Not needed.")
    ok(live_world.run(live_world.backend).checkout(task))
    expect(page.locator("#group-in_progress")).to_be_attached()
    press(page, "Cancel the tasks")
    expect(page.get_by_role("alert")).to_contain_text("Now: Backend, in progress")
    assert live_world.status(task) == "in_progress"


def test_a_refused_approval_shows_why(laptop, live_world):
    page, approval = laptop, request_approval(live_world)
    page.goto(approval.get_absolute_url())
    page.route(f"**/{approval.id}", lambda route: route.fallback() if route.request.post_data else route.abort())
    approval.__class__.objects.update(payload={"title": "Buy every domain"})
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_role("alert")).to_contain_text("Buy every domain")


def test_a_page_that_has_moved_does_not_blame_the_server(page, live_world):
    page.goto("/ACME/agents/backend")
    ok(live_world.board.patch("/agents/backend", name="Server"))
    expect(page.get_by_text("This page has moved")).to_be_visible()
    expect(page.get_by_text("not answering")).to_be_hidden()


def test_select_all_outlasts_a_refusal(page, live_world, monkeypatch):
    monkeypatch.setattr("paperclip.dashboard.views.task_list.PAGE_SIZE", 2)
    tasks = [live_world.task(live_world.backend) for _ in range(3)]
    page.goto("/ACME/issues")
    page.get_by_label("Select all 3").check()
    page.get_by_text("Reassign").click()
    ok(live_world.board.assign(tasks[0], live_world.cmo))
    page.get_by_role("button", name="Frontend").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done.")
    page.get_by_role("button", name="Frontend").click()
    expect(page.get_by_text("Reassigned 3 tasks.")).to_be_visible()


def test_a_ticked_task_that_leaves_the_filter_is_named(page, live_world):
    tasks = [live_world.task(live_world.backend) for _ in range(2)]
    page.goto("/ACME/issues?status=todo")
    page.get_by_label("Select all").check()
    ok(live_world.board.move(tasks[0], "backlog"))
    expect(page.locator("#group-todo .count")).to_have_text("1")
    page.get_by_text("Reassign").click()
    page.get_by_role("button", name="Frontend").click()
    expect(page.get_by_role("alert")).to_contain_text("The status of ACME-1")


def test_the_box_that_is_typed_in_stays_in_view_and_a_sign_out_is_noticed(laptop, live_world):
    page, world = laptop, live_world
    first, *_ = [world.finish(world.ceo, world.task(world.ceo), "in_review") for _ in range(8)]
    page.goto("/ACME/")
    page.locator("#stuck-ACME-1 summary").first.click()
    page.keyboard.type("Half")
    ok(world.board.move(first, "done"))
    expect(page.locator("#needs-you .badge")).to_have_text("7")
    expect(page.locator("textarea:focus")).to_be_in_viewport()
    Session.objects.all().delete()
    world.task()
    expect(page.get_by_text("You are signed out.")).to_be_visible()
