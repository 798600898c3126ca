"""Agents, goals, projects, companies, members and channels."""

import json
import re

from django.contrib.auth.models import User

from agents.models import Agent, Company, Member, Run
from goals.models import Goal, Project
from paperclip.company.services.companies import create_company
from paperclip.notifications.models import Channel
from paperclip.secrets.encryption import unseal
from paperclip.secrets.masking import REDACTED
from tests.admin.support import AGENTS
from tests.notifications.support import PASSWORD, Endpoint
from tests.world import Api, ok

GOALS, PROJECTS = "/admin/goals/goal/", "/admin/goals/project/"
COMPANIES, MEMBERS, CHANNELS = "/admin/agents/company/", "/admin/agents/member/", "/admin/notifications/channel/"


def test_env_values_stay_masked_and_survive_a_save(world, board):
    config = {"command": "python", "cwd": "/srv", "env": {"TOKEN": "s3cret-value"}}
    agent = world.hire("Ops", adapter_config=config)
    form = board.open(AGENTS, agent)
    typed = json.loads(form.value("adapter_config"))
    assert typed["env"]["TOKEN"]["value"] == REDACTED
    del typed["cwd"]
    typed["env"]["MODE"] = "fast"
    pages = [form, form.save(adapter_config=json.dumps(typed)), board.open(AGENTS, agent).save(title="Operations")]

    stored = world.fresh(agent).adapter_config
    assert {name: unseal(entry["value"]) for name, entry in stored.pop("env").items()} == {
        "TOKEN": "s3cret-value",
        "MODE": "fast",
    }
    assert stored == {"command": "python"}
    assert "s3cret" not in "".join(page.html for page in pages)
    assert board.client.get(f"{AGENTS}?adapter_config__env__TOKEN__value__startswith=s").status_code == 400


def test_bad_agent_settings_name_their_cause(world, board):
    form = board.open(AGENTS, world.cto)
    assert "no setting named comand" in form.save(adapter_config='{"comand": "x"}')
    assert "Give a JSON object" in form.save(adapter_config="[1]")
    assert "valid JSON" in form.save(adapter_config="{")
    assert "null character" in form.save(adapter_config=r'{"env": {"A": "\u0000"}}')
    assert "five fields" in form.save(cron="daily")
    assert "cannot be placed under itself" in form.save(reports_to=world.backend.id, title="Boss")
    assert world.fresh(world.cto).title == ""


def test_an_old_agent_form_undoes_neither_a_pause_nor_a_new_manager(world, board):
    form = board.open(AGENTS, world.backend)
    ok(world.board.post(f"/agents/{world.backend.id}/pause"))
    ok(world.board.patch(f"/agents/{world.backend.id}", reportsTo=str(world.cmo.id)))
    form.save(budget="12.50")
    agent = world.fresh(world.backend)
    assert (agent.status, agent.reports_to, agent.budget_monthly_micros) == ("paused", world.cmo, 12_500_000)
    assert "It is now: CMO" in form.save(reports_to=world.ceo.id)


def test_an_agent_is_hired_woken_paused_resumed_and_terminated(world, board):
    board.open(f"{AGENTS}add/").save(name="Writer", reports_to=world.cmo.id)
    writer = Agent.objects.get(url_key="writer")
    task = world.task(writer)
    shown = board.open(AGENTS, writer).press("Wake now").press("Pause")
    assert (world.fresh(writer).status, Run.objects.get().status) == ("paused", "cancelled")
    shown.press("Resume").press("Terminate").press("Terminate")
    assert (world.fresh(writer).status, world.waits_on(task)) == ("terminated", world.cmo)


def test_a_hire_is_approved_and_a_run_cancelled_from_their_lists(world, board):
    run = world.run(world.cto)
    hire = ok(run.post("{C}/agents", name="Intern"))
    assert "Left out 1 agent" in board.open(AGENTS).act("Approve hire", hire, world.ceo)
    board.open("/admin/agents/run/").act("Cancel run", run.run)
    assert (Agent.objects.get(name="Intern").status, world.fresh(run.run).status) == ("idle", "cancelled")


def test_a_key_is_shown_once_and_can_be_revoked(world, board):
    shown = board.open(f"/admin/agents/agentkey/add/?agent={world.cto.id}").save(name="laptop")
    caller = Api(re.search(r"pcp_\w+", shown.text)[0])
    assert ok(caller.get("/agents/me"))["name"] == "CTO"
    key_page = board.open("/admin/agents/agentkey/", world.cto.keys.get())
    assert caller.token not in key_page.html
    key_page.press("Revoke").press("Revoke")
    assert caller.get("/agents/me").status_code == 401


def test_goals_keep_their_tree_and_projects_their_first_goal(world, board):
    zebra = world.goal("Zebra")
    board.open(f"{GOALS}add/").save(title="Apple", parent=zebra["id"])
    apple = Goal.objects.get(title="Apple")
    assert "cannot be placed under itself" in board.open(GOALS, zebra).save(parent=apple.id)

    board.open(f"{PROJECTS}add/").save(name="Web site", goals=[zebra["id"]], target_date="2027-06-01")
    board.open(PROJECTS, Project.objects.get()).save(goals=[apple.id, zebra["id"]], archived="on")
    project = Project.objects.get(url_key="web-site", archived_at__isnull=False)
    assert project.goal_ids == apple.path


def test_a_company_is_created_and_edited_without_resetting_its_counter(world, board):
    form = board.open(COMPANIES, world.company)
    world.task()
    assert "not a time zone" in form.save(timezone="Mars")
    form.save(timezone="Asia/Ho_Chi_Minh", digest_time="08:30")
    company = Company.objects.get()
    assert (company.task_counter, company.timezone, company.digest_time.hour) == (1, "Asia/Ho_Chi_Minh", 8)
    board.open(f"{COMPANIES}add/").save(name="Initech")
    assert Member.objects.get(company__task_prefix="INI").user == world.user


def test_members_are_added_and_removed_but_no_task_or_company_is_left_without_one(world, board):
    assert "cannot remove yourself" in board.open(MEMBERS).act("Remove from the Board", Member.objects.get()).press(
        "Remove from the Board"
    )
    guest = User.objects.create_user("guest")
    assert "No active account" in board.open(f"{MEMBERS}add/").save(username="nobody")
    assert "no colleague of yours" in board.open(f"{MEMBERS}add/").save(username="guest")
    elsewhere = Member.objects.create(company=create_company(actor=world.actor, name="Initech"), user=guest)
    board.open(f"{MEMBERS}add/").save(company=world.company.id, username="guest")
    elsewhere.delete()
    task = world.task(assigneeUserId=str(guest.id))
    asking = board.open(MEMBERS).act("Remove from the Board", guest.memberships.get())
    assert "still has ACME-1" in asking.press("Remove from the Board")
    ok(world.board.assign(task, world.cto))
    asking.press("Remove from the Board")
    assert not guest.memberships.exists()


def test_a_channel_is_added_tested_and_never_shows_its_url(world, board):
    with Endpoint() as endpoint:
        endpoint.status = 500
        pages = [board.open(f"{CHANNELS}add/").save(name="", address=endpoint.url)]
        pages.append(pages[0].save(name="Ops", address=endpoint.url))
        pages.append(board.open(CHANNELS, Channel.objects.get()).save(name="Pager"))
        pages.append(board.open(CHANNELS, Channel.objects.get()).press("Send a test"))
    assert "The test did not reach Pager" in pages[-1]
    assert "error=500" in board.open("/admin/notifications/delivery/")
    assert Channel.objects.get().url == endpoint.url
    assert PASSWORD not in "".join(page.html for page in pages)


def test_an_interval_is_at_most_a_year(world, board):
    assert "at most 366 days" in board.open(AGENTS, world.backend).save(interval_sec=2 * 10**9)


def test_the_tabs_are_those_of_one_subject(board):
    tabs = re.search(r'(?s)<nav class="sections".*?</nav>', board.open(AGENTS).html)[0]
    subjects, lists = (
        ["Work", "Materials", "Team", "Board"],
        ["Agents", "Runs", "Costs", "Agent keys", "Skills", "Secrets"],
    )
    assert re.findall(r">([^<]+)</a>", tabs) == subjects + lists
    assert re.findall(r'aria-current="\w+">([^<]+)', tabs) == ["Team", "Agents"]
