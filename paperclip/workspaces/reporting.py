"""Collects a task's clone, and reads what the database should know of it."""

import uuid

from paperclip.workspaces.clones import Clone
from paperclip.workspaces.collecting import newest_known
from paperclip.workspaces.progress import Stopped, WorkspaceError
from paperclip.workspaces.repairing import collect_or_repair
from paperclip.workspaces.snapshots import take_snapshot
from paperclip.workspaces.sources import Source, destination_of
from tasks.queries.lineage import Lineage
from tasks.services.branches import Leftovers, Snapshot


def collect_and_report(clone: Clone, source: Source, lineage: Lineage) -> tuple[Leftovers, Snapshot | None]:
    """The result is for `close_workspace`. Makes no database query."""
    with clone.lock():
        ended = [] if clone.is_in_use else [uuid.UUID(run_id) for run_id in clone.record.run_ids]
        if not clone.exists:
            return Leftovers(run_ids=ended), None
        found, mirror = collect_or_repair(clone, source), clone.mirror
    uncommitted, stray = ([source.mask.apply(name) for name in names] for names in (found.uncommitted, found.stray))
    leftovers = Leftovers(uncommitted, stray, found.head if found.problem else "", ended)
    try:
        target = destination_of(mirror, lineage, mirror.target(source.project.workspace_ref, is_reachable=False))
        return leftovers, take_snapshot(
            mirror, target, newest_known(clone), source.project.protected_paths, source.mask
        )
    except Stopped:
        raise
    except WorkspaceError:
        return leftovers, None  # The gates meet the same problem, and report it.
