"""Agents, goals, projects, companies, members and channels."""

import re

from agents.models import Agent, Company, Member, Run
from goals.models import Goal, Project
from paperclip.notifications.models import Channel
from paperclip.secrets.encryption import unseal
from tests.admin.support import AGENTS
from tests.notifications.support import PASSWORD, Endpoint
from tests.world import Api, ok

GOALS, PROJECTS = "/admin/goals/goal/", "/admin/goals/project/"
COMPANIES, MEMBERS, CHANNELS = "/admin/agents/company/", "/admin/agents/member/", "/admin/notifications/channel/"


def test_an_agents_settings_are_not_in_the_admin(world, board):
    agent = world.hire("Ops", adapter_config={"command": "python", "env": {"TOKEN": "s3cret-value"}})
    shown = board.open(AGENTS, agent)
    pages = [shown, shown.follow("Edit"), shown.follow("Edit").save(title="Operations")]
    assert unseal(world.fresh(agent).adapter_config["env"]["TOKEN"]["value"]) == "s3cret-value"
    assert "s3cret" not in "".join(page.html for page in pages)
    assert board.client.get(f"{AGENTS}?adapter_config__env__TOKEN__value__startswith=s").status_code == 400


def test_an_old_agent_form_undoes_neither_a_pause_nor_a_new_manager(world, board):
    form = board.open(AGENTS, world.backend).follow("Edit")
    ok(world.board.post(f"/agents/{world.backend.id}/pause"))
    ok(world.board.patch(f"/agents/{world.backend.id}", reportsTo=str(world.cmo.id)))
    form.save(title="Engineer")
    agent = world.fresh(world.backend)
    assert (agent.status, agent.reports_to, agent.title) == ("paused", world.cmo, "Engineer")
    assert "It is now: CMO" in form.save(reports_to_id=world.ceo.id)


def test_an_agent_is_hired_woken_paused_resumed_and_terminated(world, board):
    board.open(f"{AGENTS}add/").press("Hire", {"process.command": "true"}, name="Writer", reports_to_id=world.cmo.id)
    writer = Agent.objects.get(url_key="writer")
    task = world.task(writer)
    shown = board.open(AGENTS, writer).press("Wake now").press("Pause")
    assert (world.fresh(writer).status, Run.objects.get().status) == ("paused", "cancelled")
    asking = shown.press("Resume").press("Resume").press("Terminate")
    assert "It has ACME-1. Its tasks, goals, projects, routines and reports go to CMO." in asking
    asking.press("Terminate")
    assert (world.fresh(writer).status, world.waits_on(task)) == ("terminated", world.cmo)


def test_a_hire_is_approved_and_a_run_cancelled_from_their_lists(world, board):
    run = world.run(world.cto)
    ok(run.post("{C}/agents", name="Intern", instructions="Buy nothing."))
    asking = board.open("/admin/approvals/approval/").act("Approve", world.company.approvals.get())
    assert "Instructions: Buy nothing." in asking
    asking.press("Approve")
    board.open("/admin/agents/run/").act("Cancel the run", run.run).press("Cancel the run")
    assert (Agent.objects.get(name="Intern").status, world.fresh(run.run).status) == ("idle", "cancelled")


def test_a_key_is_shown_once_and_can_be_revoked(world, board):
    shown = board.open(AGENTS, world.cto).follow("Open in dashboard").press("Make the key", purpose="laptop")
    caller = Api(re.search(r"pcp_\w+", shown.html)[0])
    assert ok(caller.get("/agents/me"))["name"] == "CTO"
    key_page = board.open("/admin/agents/agentkey/", world.cto.keys.get())
    assert caller.token not in key_page.html
    key_page.press("Revoke").press("Revoke")
    assert caller.get("/agents/me").status_code == 401


def test_goals_keep_their_tree_and_projects_their_first_goal(world, board):
    zebra = world.goal("Zebra")
    board.open(f"{GOALS}add/").save(title="Apple", parent_id=zebra["id"])
    apple = Goal.objects.get(title="Apple")
    assert "Apple" not in board.open(GOALS, zebra).follow("Edit")

    adding = board.open(f"{PROJECTS}add/")
    assert "Choose which of its goals is the default" in adding.save(name="Web site", other_goals=[apple.id])
    adding.save(name="Web site", default_goal=zebra["id"], other_goals=[apple.id], target_date="2027-06-01")
    board.open(PROJECTS, Project.objects.get()).follow("Edit").save(archived="on")
    project = Project.objects.get(url_key="web-site", archived_at__isnull=False)
    assert project.goal_ids == apple.path
    assert "“Web site” has this name already" in adding.save(name="web site")


def test_a_company_is_edited_without_resetting_its_counter(world, board):
    form = board.open(COMPANIES, world.company).follow("Edit")
    world.task()
    assert "Select a valid choice" in form.save(timezone="Mars")
    form.save(timezone="Asia/Ho_Chi_Minh", digest_time="08:30")
    company = Company.objects.get()
    assert (company.task_counter, company.timezone, company.digest_time.hour) == (1, "Asia/Ho_Chi_Minh", 8)


def test_members_are_changed_and_removed_but_no_task_or_company_is_left_without_one(world, board):
    assert "does not apply" in board.open(MEMBERS).act("Remove", Member.objects.get())
    assert board.open(f"{MEMBERS}add/").address == "/ACME/settings/members"
    guest = world.person("viewer")
    board.open(MEMBERS).act("Change role", guest.memberships.get()).press("Member")
    task = world.task(assigneeUserId=str(guest.id))
    asking = board.open(MEMBERS).act("Remove", guest.memberships.get())
    assert "still has ACME-1" in asking.press("Remove")
    ok(world.board.assign(task, world.cto))
    asking.press("Remove")
    assert not guest.memberships.exists()


def test_a_channel_is_added_tested_and_never_shows_its_url(world, board):
    with Endpoint() as endpoint:
        endpoint.status = 500
        pages = [board.open(f"{CHANNELS}add/").save(name="x" * 300, url=endpoint.url)]
        pages.append(pages[0].save(name="Ops", url=endpoint.url))
        pages.append(board.open(CHANNELS, Channel.objects.get()).save(name="Pager"))
        pages.append(board.open(CHANNELS, Channel.objects.get()).press("Send a test"))
    assert "The test did not reach Pager" in pages[-1]
    assert "error=500" in board.open("/admin/notifications/delivery/")
    assert Channel.objects.get().url == endpoint.url
    assert PASSWORD not in "".join(page.html for page in pages)


def test_an_interval_is_at_most_a_year(world, board):
    assert "less than or equal to" in board.open(AGENTS, world.backend).follow("Edit").save(interval_sec=2 * 10**9)


def test_the_tabs_are_those_of_one_subject(board):
    tabs = re.search(r'(?s)<nav class="sections".*?</nav>', board.open(AGENTS).html)[0]
    subjects, lists = (
        ["Work", "Materials", "Team", "Board"],
        ["Agents", "Runs", "Costs", "Agent keys", "Skills", "Secrets"],
    )
    assert re.findall(r">([^<]+)</a>", tabs) == subjects + lists
    assert re.findall(r'aria-current="\w+">([^<]+)', tabs) == ["Team", "Agents"]
