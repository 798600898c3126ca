from playwright.sync_api import expect

from tasks.models import Task
from tests.admin.support import AGENTS, TASKS, page_of
from tests.browser import PHONE, axe_violations, scrolls_sideways
from tests.world import ok


def test_a_filtered_set_is_reassigned_in_four_clicks(page, live_world):
    for agent in [live_world.backend] * 5 + [live_world.cmo]:
        live_world.task(agent)
    page.goto(TASKS)

    page.get_by_role("link", name="Backend").click()
    page.wait_for_url("**agent=*")
    page.get_by_label("Select all objects").click()
    page.get_by_role("button", name="Reassign").click()
    page.get_by_label("A reason").fill("Backend is away.")
    page.get_by_role("button", name="Frontend").click()

    expect(page.get_by_text("Reassigned 5 tasks.")).to_be_visible()
    assert Task.objects.filter(assignee_agent=live_world.frontend).count() == 5


def test_edits_in_the_list_meet_an_agents_checkout(page, live_world):
    task = live_world.task(live_world.backend)
    page.goto(TASKS)
    page.get_by_label("Assignee of ACME-1").select_option(label="Frontend")
    page.get_by_label("Priority of ACME-1").select_option(label="High")
    ok(live_world.run(live_world.backend).checkout(task))
    page.get_by_role("button", name="Save changes").click()

    expect(page.get_by_text("It is now: Backend, in progress")).to_be_visible()
    assert live_world.status(task) == "in_progress"
    page.get_by_role("button", name="Save changes").click()
    expect(page.get_by_text("Saved 1 task.")).to_be_visible()
    assert (live_world.waits_on(task), live_world.read(task)["priority"]) == (live_world.frontend, "high")


def test_a_goal_is_chosen_and_nothing_else_is_touched(page, live_world):
    goal = live_world.goal("Ra mắt sản phẩm")
    task = live_world.task(live_world.backend, description="Line one.\nLine two.")
    page.goto(page_of(TASKS, task))
    page.get_by_label("Goal").select_option(label=goal["title"])
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url(f"**{TASKS}")
    assert (live_world.read(task)["goalId"], live_world.read(task)["description"]) == (goal["id"], task["description"])


def test_pages_are_accessible_and_fit_a_phone(open_page, live_world):
    task = live_world.blocked(live_world.ceo, "Cần" + "mậtkhẩu" * 30)
    live_world.task(title="Sửa lỗi đăng nhập " * 20)
    addresses = ["/admin/", TASKS, page_of(TASKS, task), page_of(AGENTS, live_world.cto), "/admin/agents/activity/"]
    for options in ({"color_scheme": "light"}, {"color_scheme": "dark", "viewport": PHONE}):
        tab = open_page(live_world.user, **options)
        for address in addresses:
            tab.goto(address)
            assert (address, scrolls_sideways(tab), axe_violations(tab)) == (address, False, [])
