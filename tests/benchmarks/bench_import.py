"""How long large imports take, commit included: `pytest -s tests/benchmarks/bench_import.py`."""

import io

import pytest

from paperclip.transfer.exporting.company import export_company
from tests.benchmarks.timing import timed
from tests.transfer.support import bring_in
from tests.transfer.test_csv import load
from tests.world import BRIEF

COUNT = 10_000
AGENTS = ("Backend", "Frontend", "Designer")


def sheet(*, linked):
    """Linked, nine tasks in ten are subtasks, and the tenth is blocked by the one ten rows above."""
    lines = ["ID;Title;Description;Agent;Priority;Goal;Parent;Blocked by"]
    for n in range(COUNT):
        parent = f"T{n - n % 10}" if linked and n % 10 else ""
        blocker = f"T{n - 10}" if linked and n and not parent else ""
        lines.append(f"T{n};Task {n};{BRIEF};{AGENTS[n % 3]};High;Launch;{parent};{blocker}")
    return "\n".join(lines)


@pytest.mark.parametrize("kind", ["flat", "linked"])
def test_ten_thousand_tasks(live_world, kind):
    live_world.goal()
    text = sheet(linked=kind == "linked")
    with timed(f"CSV preview, {kind}"):
        load(live_world, text, is_preview=True)
    with timed(f"CSV import, {kind}"):
        load(live_world, text)
    with timed(f"Export, {kind}"):
        export_company(actor=live_world.actor, company_id=live_world.company.id).write_zip(archive := io.BytesIO())
    with timed(f"Package import, {kind}"):
        copy = bring_in(live_world, archive).company
    assert copy.tasks.count() == COUNT
