import io
from random import Random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Company
from paperclip.lib.errors import Refusal
from paperclip.transfer.csv.exporting import csv_chunks
from paperclip.transfer.csv.importing import import_tasks
from paperclip.transfer.csv.reading import read_text
from paperclip.transfer.report import Notes
from tests.transfer.support import assert_rules_hold, row_counts, said
from tests.world import ok

CLEAN = 'Title,Assignee,Priority,Status,Goal\n"Crème, brûlée",Backend,high,in_progress,Café\nSweep,,low,backlog,\n'
SAVED = {
    "clean": CLEAN.encode(),
    "mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows": CLEAN.encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\t b", ", b").encode("utf-16"),
    "from a chat": f"```csv\n{CLEAN}```\n".encode(),
    "by hand": (
        "sep=;\nTasks\nWeek 3, draft;;\n;;;\n TITLE ;Assigned to;priority;Status;Goal;;\n\n"
        "Cre\u0300me, brûlée; backend ;High;In Progress;cafe;;\n;;;;\nSweep;-;LOW;Backlog"
    ).encode(),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_and_odd_text_is_decoded_exactly(encoding):
    words, chooser = ["Crème", "Straße", "€", "“a”", "Ærø", "£5", "©", "ÀÉÎ", "½", "fix", "coding: latin1"], Random(1)
    for _ in range(500):
        text = "Title\n" + " ".join(chooser.choices(words, k=chooser.randint(1, 4))) + ",todo"
        assert read_text(io.BytesIO(text.encode(encoding)), Notes()) == text


def load(world, content, **options):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return import_tasks(actor=world.actor, company_id=world.company.id, file=file, **options)


def table(world, *columns):
    return list(world.company.tasks.order_by("number").values_list(*columns))


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_tasks(world, way):
    world.goal("Café")
    assert load(world, SAVED[way]).mistakes == []
    assert table(world, "identifier", "title", "assignee_agent__name", "priority", "status", "goal__title") == [
        ("ACME-1", "Crème, brûlée", "Backend", "high", "todo", "Café"),
        ("ACME-2", "Sweep", None, "low", "backlog", None),
    ]


def test_a_list_of_titles_may_hold_commas(world):
    load(world, "Task\nMix, then rest\nBake")
    assert table(world, "title") == [("Mix, then rest",), ("Bake",)]


def test_every_mistake_is_named_by_its_row_and_nothing_is_imported(world):
    world.goal("Twin"), world.goal("Twin")
    ok(world.board.post(f"/agents/{world.designer.id}/terminate"))
    before = row_counts()
    rows = [
        "Fine",
        "",
        "A,Bakend,soon",
        ",Backend",
        "B,,,Twin",
        "C,Designer",
        "D,,,,D",
        "E,,,,,1/2/2026",
        "F,,,,,,more",
        "x" * 501,
    ]
    report = load(world, "\n".join(["Title,Agent,Priority,Goal,Parent,Created", *rows]))
    expected = [
        (4, "Use one of: Critical"),
        (4, "Did you mean “Backend”?"),
        (5, "no title"),
        (6, "More than one goal"),
        (7, "Designer is terminated"),
        (8, "parent is itself"),
        (9, "more than one date"),
        (10, "more cells"),
        (11, "500 characters"),
    ]
    for (row, message), (number, words) in zip(report.mistakes, expected, strict=True):
        assert (row, words in message) == (f"row {number}", True), message
    assert row_counts() == before
    assert world.task()["identifier"] == "ACME-1"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"Mix,Backend\n", "No row names the columns"),
        (b"Title\n\n", "no tasks below"),
        (b'Title,Agent\nA,\n"B,\nC,\n', "Row 3 has a quotation mark"),
        (b"PK\3\4", "workbook"),
        (b"Title\n" + b"A\n" * 20_001, "at most 20,000 tasks"),
    ],
    ids=["empty", "no header", "no rows", "open quote", "workbook", "too many"],
)
def test_an_unreadable_file_is_refused_by_its_cause(world, content, cause):
    with pytest.raises(Refusal, match=cause):
        load(world, content)


def test_a_preview_changes_nothing_and_says_what_is_skipped(world):
    before = row_counts()
    report = load(world, "Title,Parent,Due,Status\nA,,Friday,todo\nB,A,,", is_preview=True)
    assert [(row, task.title) for row, task in report.tasks] == [("row 2", "A"), ("row 3", "B")]
    assert "skipped" in said(report, "column “Due”")
    assert "backlog" in said(report, "row 2")
    assert row_counts() == before


def test_each_agent_is_woken_once_and_the_board_is_not_notified(world):
    load(world, "Title,Agent,Status\n" + "Work,Backend,\n" * 20 + "Stuck,CEO,blocked\nLater,Frontend,backlog")
    assert (world.wakes(world.backend), world.wakes(world.frontend), world.notices()) == (["issue_assigned"], [], [])
    assert len(world.inbox(world.backend)) == 20


def test_webhooks_hear_of_imported_tasks_but_not_of_a_preview(world):
    Company.objects.update(webhook_events=["issue.created"])
    load(world, "Title\nMix\nBake", is_preview=True)
    load(world, "Title\nMix\nBake")
    assert world.notices() == ["issue.created"] * 2


def test_rows_link_to_each_other_and_to_existing_tasks(world):
    parent = world.task(world.cto, goalId=world.goal()["id"])
    load(world, "ID,Title,Agent,Parent,Blocked by\n1,Ship,Backend,acme-1,2\n2,Build,Frontend,ACME-1,")
    assert table(world, "waiting_on", "parent__number", "goal__title")[1:] == [
        ("tasks", 1, "Launch"),
        ("agent", 1, "Launch"),
    ]
    assert_rules_hold(world.company)
    world.finish(world.frontend, world.company.tasks.get(title="Build"))
    assert len(world.inbox(world.backend)) == 1
    ok(world.board.move(parent, "cancelled"))
    [(_, message)] = load(world, "Title,Parent\nLate,ACME-1").mistakes
    assert "ACME-1 is cancelled" in message


def test_our_own_export_imports_back(world, other_world):
    other_world.goal()
    parent = world.task(world.cto, title="=SUM(A1)", description="- one\n- two; “three”", goalId=world.goal()["id"])
    child = world.task(world.backend, title="'+1 and 'quoted'", parentId=parent["id"], billingCode="@ops")
    world.task(world.frontend, title="'Tis", status="blocked", blockedByIssueIds=[child["id"]])
    world.blocked(world.ceo)
    world.finish(world.designer, world.task(world.designer))
    text = "".join(csv_chunks(world.company.tasks.all()))
    assert load(other_world, text).mistakes == []
    columns = ("title", "description", "status", "assignee_agent__name", "goal__title", "parent__number")
    columns += ("billing_code", "waiting_on", "dependencies__blocker__number", "completed_at__date")
    assert table(other_world, *columns) == table(world, *columns)
    assert_rules_hold(other_world.company)
    again = load(world, text)
    assert (again.counts["task"], world.company.tasks.count()) == (0, 5)
    assert "here already" in said(again, "row 2")


def test_rows_are_written_in_bulk_with_progress(world):
    steps = []
    with CaptureQueriesContext(connection) as queries:
        load(world, "Title,Agent,Parent\nAll\n" + "Work,Backend,All\n" * 199, progress=lambda *step: steps.append(step))
    assert len(queries) < 50
    assert steps[-1] == ("Adding tasks", 200, 200)


def test_a_file_that_was_imported_before_says_so(world):
    assert load(world, "Title\nA").notes.all() == []
    [remark] = load(world, "Title\nB\nA", is_preview=True).notes.all()
    assert str(remark) == "row 3: An open task already has this title. This row makes a second one."
