"""What people see of a task's code, and what they can do about it, on a real repository."""

import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from goals.models import Project
from paperclip.dashboard.views import changes
from tasks.models import Check, Mention, TaskBranch
from tests.admin.support import TASKS, Admin
from tests.delivery.support import write
from tests.pages.code import EDIT_CART, changes_url, hand_in_again, held, in_review, words
from tests.pages.support import Member, url_of
from tests.workspaces.conftest import own_data  # noqa: F401
from tests.world import ok, refused

pytestmark = pytest.mark.slow

REMARKS = [
    {"path": "app/cart.py", "line": 7, "side": "old", "body": "This was right."},
    {"path": "app/labels.py", "line": 1, "body": "Why cache it?"},
]
ODD_FILES = r"""
git mv app/notes app/read.me && chmod +x app/cart.py && printf '\0\1' > logo.png && ln -s app link
echo 'test:' > Makefile && printf '%6000s\n' x > long.txt && echo x > "$(printf 'a<i>\342\200\256.txt')"
"""


def missing(reply, *phrases):
    return [phrase for phrase in phrases if phrase not in words(reply)]


def review_form(board, task):
    return board.form(changes_url(task), form=f"review--{task['id']}")


def review(board, task, verdict, form=None, **typed):
    values = (form or review_form(board, task)) | {"do": f"review:{verdict}"} | typed
    return board.post(changes_url(task), values, follow=True)


def version_in(reply):
    return re.search(r'id="page" data-version="([^"]+)"', reply.text)[1]


def poll(board, url, reply):
    return board.get(url, headers={"X-Page-Version": version_in(reply), "HX-Request": "true"})


def test_the_page_marks_each_kind_of_file_and_follows_the_work_to_its_target(team, board):
    team.set(protectedPaths=["Makefile"])
    task = team.finish(ODD_FILES + EDIT_CART)
    page = board.get(changes_url(task))
    assert not missing(
        page,
        *["paperclip/ACME-1 into main", "Count each item, and never go below zero", "Check Passed", "Waits on you"],
        *["app/notes → app/read.me Renamed", "app/cart.py Mode 100644 → 100755", "logo.png Added Binary"],
        *["Makefile Protected", "link Added Symbolic link", "long.txt Added Cut short", "a<i>U+202E.txt", "items <b>"],
    )
    assert re.search('<details class="file".*?<h2>(.*?)</h2>', page.text, re.DOTALL)[1] == "Makefile"
    assert not missing(board.get("/ACME/"), "Review the changes", "8 files", "Check passed", "Changes protected paths")

    assert not missing(review(board, task, "done"), "ACME-1 is approved", "In the queue for main")
    assert not missing(board.get("/ACME/"), "Queued to land 1")
    assert not missing(board.get(url_of(task)), "Waits on Paperclip to land it")
    team.deliver()
    head, landed = team.changes(task)["head"][:10], team.git("rev-parse main")[:10]
    assert not missing(board.get(changes_url(task)), f"Landed on main as {landed}", "Approved by acme-board")
    history = ["Backend submitted this", f"approved this at {head}", f"Paperclip landed this as {landed} on main"]
    assert not missing(board.get(url_of(task)), *history, "Paperclip finished this")
    assert not missing(board.get(f"/ACME/projects/{team.id}"), f"main passed the check at {landed}")


def test_remarks_on_lines_reach_the_author_as_one_comment(world, team, board):
    world.hire("cached")
    task = in_review(team)
    head, before = team.changes(task)["head"], len(world.comments(task))
    assert not missing(review(board, task, "todo"), "Write a comment first")
    reply = review(board, task, "todo", comment="Two things.", line_comments=json.dumps(REMARKS))
    assert not missing(reply, "ACME-1 is back with its author")
    assert [comment["body"] for comment in world.comments(task)[before:]] == [
        f"Two things.\n\nOn the changes at {head[:10]}:\n\n"
        "`app/cart.py`, line 7 of the old version:\n```\n-     return amount - discount\n```\n\nThis was right.\n\n"
        "`app/labels.py`, line 1:\n```\n+ @cached\n```\n\nWhy cache it?"
    ]
    assert (team.state(task), Mention.objects.count()) == ("todo agent:work", 0)


def test_the_api_takes_only_remarks_that_are_on_the_diff(world, team):
    task = in_review(team, EDIT_CART + write("a.md", "``` @Frontend"))
    on_task, first = f"/issues/{task['id']}", REMARKS[0]
    for wrong in ({"line": 1}, {"path": "app/notes"}, {"path": "app/labels.py", "line": 1}):
        assert refused(world.board.patch(on_task, status="todo", lineComments=[first | wrong])) == (
            422,
            "line_not_in_diff",
        )
    for malformed in ([{"path": "app/cart.py"}], [first | {"line": 0}], [first | {"side": "left"}], "x", [None]):
        assert refused(world.board.patch(on_task, lineComments=malformed)) == (400, "validation_error")
    assert refused(world.board.patch(on_task, lineComments=REMARKS, commit="0" * 40)) == (422, "stale_review")
    assert refused(world.board.patch(f"/issues/{team.task()['id']}", lineComments=REMARKS)) == (422, "no_changes")
    assert team.state(task) == "in_review board:review"
    sent = ok(world.board.patch(on_task, status="todo", lineComments=[{"path": "a.md", "line": 1, "body": "No."}]))
    assert (sent["status"], "`a.md`, line 1:" in sent["comment"]["body"], Mention.objects.count()) == ("todo", True, 0)


def test_no_way_to_approve_covers_a_commit_that_was_not_shown(world, team, board):
    task = in_review(team)
    forms = {url: board.form(url, do="move:done") for url in ("/ACME/", url_of(task))}
    on_changes, ticked = review_form(board, task), board.ticks("/ACME/issues", task)
    asking = Admin(world.user).open(TASKS).act("Change status", task)
    assert f"Commit {team.changes(task)['head'][:10]}: 2 files, +5 -2. Check passed." in asking
    # A push sends it through its gates again, with no change to its status or its counters.
    ok(team.approve(task))
    team.push("app/unseen", branch="paperclip/ACME-1")
    team.deliver()

    for url, form in forms.items():
        assert not missing(board.post(url, form), "The code of ACME-1")
    assert "changed after you looked" in asking.press("Done")
    assert board.post("/ACME/issues", {"do": "move:done", "target": ticked}).status_code == 422
    assert not missing(review(board, task, "done", on_changes), "Read its changes again")
    assert team.state(task) == "in_review board:review"
    assert not missing(board.submit("/ACME/", do="move:done"), "ACME-1 is approved")


def test_a_held_task_is_retried_or_let_through_but_not_approved(world, team, board):
    task = held(team)
    for url in ("/ACME/", url_of(task), changes_url(task)):
        page = board.get(url)
        assert not missing(page, "fails on main by itself", "Try again", "Land despite the check")
        assert not re.search("(move|review):done|take_over", page.text)
    assert not missing(board.get(f"/ACME/projects/{team.id}"), "main failed the check", "app/old:BROKEN")
    assert "ACME-1" in board.get("/ACME/issues?waiting=stuck").text
    assert "Land despite" not in Member(world.person("commenter")).get(changes_url(task)).text

    assert not missing(board.submit("/ACME/", do="retry_gate"), "tries ACME-1 again", "Waiting for its check")
    team.deliver()
    assert board.submit("/ACME/", do="waive_check").status_code == 422
    board.submit("/ACME/", {"comment": "It was red before."}, do="waive_check")
    team.deliver()
    assert team.state(task) == "done landed"
    assert not missing(board.get(changes_url(task)), "acme-board let this commit land despite", "It was red before.")
    assert not missing(board.get(url_of(task)), "waived the check of this", "had Paperclip try this again")
    assert not missing(board.get(f"/ACME/projects/{team.id}"), "main failed the check", "(despite its check)")


def test_a_return_and_an_empty_result_are_called_what_they_are(world, team, board):
    failed, empty = team.finish(write("app/a", "BROKEN")), team.finish("true")
    page = board.get(url_of(failed))
    assert not missing(page, "Paperclip sent this back to its author", "Check Failed")
    assert len(missing(page, "asked for changes", "for review")) == 2
    assert not missing(board.get("/ACME/"), "back to its author", "The check failed.", "sent back")
    assert not missing(board.get(changes_url(failed)), "back to its author. The check failed.")
    for url in ("/ACME/issues", "/ACME/issues?view=board", "/ACME/search?q=2", url_of(empty), changes_url(empty)):
        assert not missing(board.get(url), "No code changed"), url
    assert not missing(board.get("/ACME/"), "(no code changed)")
    assert "ACME-1" not in board.get("/ACME/issues?delivery=unchanged").text
    assert board.get("/ACME/issues.csv?delivery=unchanged").getvalue().decode().endswith(',"unchanged"\r\n')
    assert not missing(
        board.submit(url_of(failed), do="take_over"), "ACME-1 is yours now", "Waits on Paperclip to check"
    )


def test_files_that_were_left_behind_and_a_pull_request_are_shown(team, board):
    task = team.finish(write("app/a") + " && echo x > forgotten.py")
    assert not missing(board.get(changes_url(task)), "forgotten.pyNot committed")
    for url, is_linked in (("https://git.example/pulls/3", True), ("javascript:alert(1)", False)):
        TaskBranch.objects.update(pull_request={"url": url})
        assert (f'href="{url}"' in board.get(changes_url(task)).text) == is_linked


def test_live_pages_notice_a_check_and_send_no_diff_again(team, board):
    task = in_review(team)
    hand_in_again(team, task)
    ok(team.approve(task))
    urls = ["/ACME/", f"/ACME/projects/{team.id}", url_of(task), changes_url(task)]

    def noticed(change):
        pages = [board.get(url) for url in urls]
        change()
        replies = [poll(board, url, page) for url, page in zip(urls, pages, strict=True)]
        assert ("item.count" in pages[-1].text, "item.count" in replies[-1].text) == (True, False)
        return [reply.status_code == 200 for reply in replies]

    assert noticed(lambda: None) == [False] * 4
    assert noticed(lambda: Check.objects.update(status="running", finished_at=None)) == [True] * 4
    assert noticed(lambda: Check.objects.update(output="12 passed")) == [False, False, False, True]
    assert noticed(lambda: TaskBranch.objects.update(pull_request={"url": "https://git.example/1"})) == [True] * 4


def test_a_large_diff_comes_in_pages_and_parts(team, board, monkeypatch):
    monkeypatch.setattr(changes, "FILES_PER_PAGE", 2)
    task = in_review(team, "seq 8000 | sed 's/^/x = /' > a.py && echo second > b && " + write("c", "third"))
    page, lines = board.get(changes_url(task)), f"{changes_url(task)}/lines"
    assert missing(page, "Show its lines", "second", "x = 1", "third") == ["x = 1", "third"]
    assert not missing(board.get(changes_url(task), {"page": 2}), "third")
    assert not missing(board.get(changes_url(task), {"part": "0-1000"}), "x = 1999", "Show more lines")

    version = re.search(r'data-diff="(\w+)"', page.text)[1]
    parts = board.get(lines, {"version": version, "part": ["0-0", "0-8000", "0-9000", "7-0"]}).json()
    assert {name: part["rest"] for name, part in parts.items()} == {"0-0": 1000, "0-8000": None}
    assert '<span class="n">8000</span>' in parts["0-8000"]["html"]
    assert board.get(lines, {"version": "old", "part": "0-0"}).status_code == 409
    assert board.get(lines, {"version": version, "part": "x"}).status_code == 400


def test_more_code_costs_no_more_queries(world, team, board):
    admin, counts = Admin(world.user), []
    for name in "ab":
        team.finish(write(f"app/{name}"))
        waiting = [in_review(team, write(f"app/{name}{number}")) for number in (1, 2)]
        ok(team.approve(waiting[0]))
        team.submit(write(f"app/{name}3"))
        board.get("/ACME/")
        with CaptureQueriesContext(connection) as queries:
            for url in ("/ACME/", "/ACME/issues", f"/ACME/projects/{team.id}", changes_url(waiting[1])):
                board.get(url)
            admin.open(TASKS)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_company_without_a_repository_sees_none_of_it(world, board):
    task = world.task(world.backend)
    assert "Checks and landings" not in board.get("/ACME/").text
    assert "/changes" not in board.get(url_of(task)).text
    assert "delivery" not in board.get("/ACME/issues").text.partition("<body")[2]
    assert not missing(board.get(changes_url(task)), "This task has no branch")


def test_the_first_start_leads_to_a_check_and_to_merging(board, repository):
    typed = {"workspace_path": str(repository), "anyway": "1"}
    assert not missing(board.submit("/ACME/projects/connect?setup=1", typed), "merged without a check")
    reply = board.submit("/ACME/projects/connect?setup=1", typed | {"check_command": "make test"})
    assert "without a check" not in reply.text
    assert Project.objects.values_list("land", "workspace_ref", "check_command").get() == ("merge", "main", "make test")


def test_the_admin_follows(world, team):
    landed, stuck, admin = team.finish(write("app/a")), held(team), Admin(world.user)
    listing = admin.open(f"{TASKS}?delivery=landed")
    assert ["Landed on main" in listing, "ACME-2" in listing, changes_url(landed) in listing.html] == [
        True,
        False,
        True,
    ]
    assert "Paperclip, for its check" in admin.open(TASKS, stuck).press("Try again").press("Try again")
    team.deliver()
    admin.open(TASKS, stuck).press("Land despite the check").press("Land despite the check", comment="Red before.")
    team.deliver()
    assert team.state(stuck) == "done landed"
    failed = Check.objects.filter(status="failed").first()
    assert str(failed) in admin.open("/admin/tasks/check/?status=failed")
    assert "app/old:BROKEN" in admin.open("/admin/tasks/check/", failed)
