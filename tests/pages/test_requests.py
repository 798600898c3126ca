import pytest
from playwright.sync_api import expect

from agents.models import Agent
from paperclip.approvals.models import Approval
from tests.pages.support import Member
from tests.requests import PAYLOADS, ask, reloaded, request_approval
from tests.world import ok


def badges(board, query=""):
    page = board.get(f"/ACME/{query}").context
    return page["needs_count"], page["viewer"].needs_me_count


def test_each_request_needs_you_once(world, board):
    ask(world), request_approval(world)
    with world.run(world.cmo) as run:
        ok(run.post("{C}/agent-hires", name="Copywriter", sourceIssueIds=[world.task(world.cmo)["id"]]))
    page = board.get("/ACME/").context
    assert (page["mine"].count, page["stuck"].count, page["stopped"], badges(board)) == (0, 0, [], (3, 3))
    assert badges(board, f"?goal={world.goal()['id']}") == (0, 3)
    board.submit(Approval.objects.get(type="hire_agent").get_absolute_url(), do="approve")
    board.submit("/ACME/", do="answer")
    assert (Agent.objects.get(name="Copywriter").status, badges(board)) == ("idle", (1, 1))


def test_an_approval_is_read_commented_on_and_rejected(world, board):
    approval = request_approval(world, note="<script>x</script>")
    url, task = approval.get_absolute_url(), approval.tasks.get()
    text = board.submit(url, {"comment": "Which registrar?"}, do="comment_on_approval").text
    for shown in ("<strong>free</strong>", "<li>Renewal</li>", "Cost · Per year", "&lt;script&gt;", "Which registrar?"):
        assert shown in text
    assert "Rejected" in board.submit(url, {"comment": "Too dear."}, do="reject").text
    assert "Too dear." in world.comments(task)[-1]["body"]
    assert [url in board.get(f"/ACME/approvals{query}").text for query in ("", "?all=1")] == [False, True]


def test_a_resubmitted_request_is_not_approved_unseen(world, board):
    approval = request_approval(world)
    url = approval.get_absolute_url()
    stale = board.form(url, do="approve")
    board.submit(url, {"comment": "Ask for less."}, do="request_revision")
    assert badges(board) == (0, 0)
    with world.run(world.frontend) as run:
        ok(run.post(f"/approvals/{approval.id}/resubmit", payload={"title": "Buy every domain"}))
    assert "changed after you looked" in board.post(url, stale).text
    assert reloaded(approval).status == "pending"
    assert "asked for a revision of" in board.get("/ACME/activity?about=approval").text


@pytest.mark.parametrize(
    ("kind", "typed", "said"),
    [
        ("request_confirmation", {}, "Accepted"),
        ("request_checkbox_confirmation", {"selected": ["a", "b"]}, "- `Postgres`\n- `SQLite`"),
        ("ask_user_questions", {"answer-0": "b", "answer-1-text": "MySQL"}, "`SQLite`\n- `Also test on?`:  MySQL"),
        ("suggest_tasks", {"selected": ["a"]}, "ACME-2 `Write the migration`"),
    ],
)
def test_a_question_is_answered_in_its_thread(world, board, kind, typed, said):
    question = ask(world, kind)
    url, anchor = question.get_absolute_url().split("#")
    after = board.submit(url, typed, do="answer").text
    assert said in world.comments(question.task)[-1]["body"]
    assert (f'id="{anchor}"' in after, 'value="answer"' in after) == (True, False)
    assert world.waits_on(question.task) != "board"


def test_a_refused_answer_keeps_what_was_typed(world, board):
    url = ask(world, "ask_user_questions").task.get_absolute_url()
    refused = board.submit(url, {"answer-0": [], "answer-1": "b", "answer-1-text": "MySQL"}, do="answer")
    form = board.form(refused, do="answer")
    assert (refused.status_code, form["answer-1"], form["answer-1-text"]) == (422, ["b"], "MySQL")
    assert "Declined" in board.submit(url, {"comment": "Ask the CTO."}, do="decline").text


def test_an_open_question_outlasts_a_long_thread(world, board, monkeypatch):
    monkeypatch.setattr("paperclip.dashboard.history.RECENT_COMMENTS", 1)
    question = ask(world)
    for text in ("One.", "Two."):
        ok(world.board.say(question.task, text))
    assert board.form(question.task.get_absolute_url(), do="answer")["target"] == str(question.id)


def test_another_company_decides_nothing(world, other_world, board):
    question, approval = ask(world), request_approval(world)
    for url, do in [("/ACME/", "answer"), ("/ACME/", "decline"), (approval.get_absolute_url(), "approve")]:
        assert Member(other_world.user).post("/GLX/", board.form(url, do=do)).status_code == 422
    assert [reloaded(row).status for row in (question, approval)] == ["pending"] * 2


def test_answering_approving_and_attaching_in_a_browser(page, live_world):
    question, approval = ask(live_world, "ask_user_questions"), request_approval(live_world)
    page.goto(question.get_absolute_url())
    page.get_by_role("group", name=PAYLOADS[question.kind]["questions"][0]["prompt"]).get_by_label("SQLite").check()
    ok(live_world.board.say(question.task, "This arrives meanwhile."))
    expect(page.get_by_text("This arrives meanwhile.")).to_be_visible(timeout=15_000)
    page.get_by_role("button", name="Send answers").click()
    expect(page.locator(".question .tag")).to_have_text("Answered", timeout=15_000)
    assert reloaded(question).result["answers"][0]["optionIds"] == ["b"]

    page.get_by_text("Attach a file").click()
    page.get_by_label("File", exact=True).set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"Hi"})
    page.get_by_role("button", name="Attach", exact=True).click()
    expect(page.locator("#attachments")).to_contain_text("a.txt", timeout=15_000)

    page.goto("/ACME/")
    page.locator("#needs-you").get_by_role("link", name="Review it").click()
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("Approved: ")).to_be_visible(timeout=15_000)
    page.goto("/ACME/")
    expect(page.get_by_text("Nothing waits on you.")).to_be_visible(timeout=15_000)
    assert reloaded(approval).status == "approved"


def test_only_a_request_that_its_row_shows_whole_is_approved_there(world, board):
    run = world.run(world.cmo)
    for payload in ({"title": "Buy a van", "amount": "90000 dollars"}, {"title": "Go on", "summary": "It is free."}):
        ok(run.post("{C}/approvals", type="request_board_approval", payload=payload))
    assert board.get("/ACME/").text.count('value="approve"') == 1
    assert "Approved: Go on" in board.submit("/ACME/", do="approve").text
