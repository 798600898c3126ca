"""Every open task says what it waits for and why, wherever it is shown."""

import html
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from agents.models import Agent, AgentStatus
from agents.outcome import failure
from paperclip.adapters.models import CoolDown
from tests.browser import PHONE, scrolls_sideways
from tests.costs.support import report
from tests.pages.support import url_of
from tests.requests import ask, request_approval
from tests.world import id_of, ok

LIST, BOARD = "/ACME/issues", "/ACME/issues?view=board"


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def part(board, url, start, end):
    text = board.get(url).text
    assert start in text, url
    return words("<" + text.partition(start)[2].partition(end)[0])


def banner(board, task):
    return part(board, url_of(task), 'id="callout"', 'id="moves"')


def everywhere(board, task):
    """What the task's page, the list and the board say about it."""
    name = url_of(task).rpartition("/")[2]
    rows = [part(board, url, f'id="{kind}-{name}"', "</li>") for url, kind in [(LIST, "row"), (BOARD, "ticket")]]
    return [banner(board, task), *rows]


def blocker(world):
    first = world.task(world.frontend, title="Buy the server")
    return world.task(world.backend, blockedByIssueIds=[first["id"]]), "Blocker: ACME-1 Buy the server"


def subtasks(world):
    task = world.task(world.cto)
    with world.run(world.cto) as run:
        ok(run.checkout(task))
        for number in range(5):
            ok(run.delegate(task, world.backend, title=f"Part {number}"))
    return task, "Subtask: ACME-4 Part 2 And 2 more subtasks"


def agent_budget(world):
    ok(world.board.patch("/agents/backend/budgets", budgetMonthlyTokens=100))
    ok(report(world.board, agentId=id_of(world.backend), inputTokens=150))
    return world.task(world.backend), "The agent Backend has used up its monthly budget: 150 of 100 tokens."


def project_budget(world):
    project = ok(world.board.post("{C}/projects", name="Mobile"))
    task = world.task(world.backend, projectId=project["id"])
    ok(world.board.patch(f"/projects/{project['id']}/budgets", budgetMonthlyCents=100))
    ok(report(world.board, 100, agentId=id_of(world.backend), issueId=task["id"]))
    return task, "The project Mobile has used up its monthly budget: $1.00 of $1.00."


def company_budget(world):
    ok(world.board.patch("{C}/budgets", budgetMonthlyCents=100))
    ok(report(world.board, 100, agentId=id_of(world.cmo)))
    return world.task(world.backend), "The company Acme has used up its monthly budget"


def paused_agent(world):
    ok(world.board.post("/agents/backend/pause"))
    return world.task(world.backend), "Backend is paused."


def agent_in_error(world):
    Agent.objects.filter(id=world.backend.id).update(status=AgentStatus.ERROR, status_note="Its <key> expired.")
    return world.task(world.backend), "Backend has stopped with an error. Its <key> expired."


def failing_agent(world):
    task, run = world.task(world.backend), world.run(world.backend)
    ok(run.checkout(task))
    run.end(failure("exit", "It exited with code 1."))
    return task, "Backend is failing. Its last run failed. It exited with code 1."


def provider_limit(world):
    CoolDown.objects.create(account="a", until=timezone.now() + timedelta(hours=1), waiting_ids=[world.backend.id])
    return world.task(world.backend), "Backend waits for its provider's limit until"


def paused_company(world):
    world.configure(status="paused")
    return world.task(world.backend), "Acme is paused, so no agent runs."


def question(world):
    return ask(world).task, "Question: Deploy now?"


def approval(world):
    return request_approval(world).tasks.get(), "Approval: Buy the domain"


def block(world):
    return world.blocked(world.backend, "I need the **staging** password."), "I need the staging password."


def review(world):
    return world.finish(world.backend, world.task(world.backend), "in_review"), "Waits on CTO to review"


def paused_reviewer(world):
    task, _ = review(world)
    Agent.objects.filter(id=world.cto.id).update(status=AgentStatus.PAUSED)
    return task, "CTO is paused."


def its_turn(world):
    return world.task(world.backend), "Waits on Backend to start"


def backlog(world):
    return world.task(), "Waits on you to take it out of the backlog"


CAUSES = [
    *(blocker, subtasks, agent_budget, project_budget, company_budget, paused_agent, agent_in_error, failing_agent),
    *(provider_limit, paused_company, question, approval, block, review, paused_reviewer, its_turn, backlog),
]


@pytest.mark.parametrize("cause", CAUSES)
def test_a_task_says_what_it_waits_for(world, board, cause):
    task, said = cause(world)
    assert [text for text in everywhere(board, task) if said not in text] == []


def test_a_finished_blocker_is_named_no_more(world, board):
    first, second = world.task(world.frontend), world.task(world.designer)
    task = world.task(world.backend, blockedByIssueIds=[first["id"], second["id"]])
    world.finish(world.frontend, first)
    assert [("ACME-1" in text, "Blocker: ACME-2" in text) for text in everywhere(board, task)] == [(False, True)] * 3


def test_an_offer_is_held_up_only_when_nobody_can_take_it(world, board):
    task = world.task(offeredToAgentIds=[id_of(world.backend), id_of(world.frontend)])
    ok(world.board.post("/agents/backend/pause"))
    assert "is paused" not in banner(board, task)
    ok(world.board.post("/agents/frontend/pause"))
    assert banner(board, task).count("is paused") == 2


@pytest.mark.parametrize("comments_first", [False, True])
def test_an_answered_task_no_longer_waits_for_the_answer(world, board, comments_first):
    task = ask(world).task
    if comments_first:
        ok(world.board.say(task, "Let me think."))
        assert "Question: Deploy now?" in banner(board, task)
    board.submit(url_of(task), do="answer")
    for text in everywhere(board, task):
        assert "Waits on Backend to resume" in text
        assert not re.search("Board to decide|Question", text)


def test_a_failing_agent_is_not_shown_as_idle_until_it_recovers(world, board):
    task, _ = failing_agent(world)
    pages = ["/ACME/", "/ACME/agents", "/ACME/agents/backend"]
    assert [board.get(url).text.count(">Failing<") for url in pages] == [1, 1, 1]
    world.finish(world.backend, task)
    assert [board.get(url).text.count(">Failing<") for url in pages] == [0, 0, 0]


@pytest.mark.parametrize(("path", "name"), [("/agents/backend/budgets", "Backend"), ("{C}/budgets", "Acme")])
def test_a_token_limit_needs_you_until_it_is_raised(world, board, path, name):
    ok(world.board.patch(path, budgetMonthlyTokens=100))
    ok(report(world.board, agentId=id_of(world.backend), inputTokens=150))
    page = board.get("/ACME/")
    assert f"{name} has stopped at its token limit" in page.text
    assert page.context["needs_count"] == page.context["viewer"].needs_me_count == 1
    ok(world.board.patch(path, budgetMonthlyTokens=1000))
    assert board.get("/ACME/").context["needs_count"] == 0


def test_more_waiting_tasks_cost_no_more_queries(world, board):
    def counts():
        found = []
        for url in (LIST, BOARD, "/ACME/", "/ACME/agents/backend"):
            board.get(url)
            with CaptureQueriesContext(connection) as queries:
                board.get(url)
            found.append(len(queries))
        return found

    def add_tasks():
        for cause in (question, approval, block, review, subtasks, blocker, failing_agent):
            cause(world)

    add_tasks()
    few = counts()
    add_tasks(), add_tasks()
    assert counts() == few


def test_a_phone_shows_the_reason_of_every_blocked_task(open_page, live_world):
    for number in range(12):
        live_world.blocked(live_world.backend, f"I need key number {number} of {'x' * 80}.")
    page = open_page(live_world.user, viewport=PHONE)
    for url, kind in [(f"{LIST}?waiting=stuck", "row"), (BOARD, "ticket")]:
        page.goto(url)
        for number in range(12):
            row = page.locator(f"#{kind}-ACME-{number + 1}")
            row.scroll_into_view_if_needed()
            for said in ("Waits on CTO to unblock it", f"I need key number {number} of"):
                expect(row.get_by_text(said)).to_be_in_viewport(ratio=0.9)
        assert not scrolls_sideways(page)
