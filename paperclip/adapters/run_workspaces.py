"""The workspaces of one run: prepared before its agent starts, and collected after it ends."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Self, TypeVar

from agents.models import RunStatus
from agents.outcome import LEASE_LOST, Outcome
from paperclip.adapters.run_context import RunContext
from paperclip.lib.db.connections import release_connection
from paperclip.lib.errors import Refusal
from paperclip.workspaces.clones import Clone
from paperclip.workspaces.directories import Workspace
from paperclip.workspaces.preparing import prepare_workspace
from paperclip.workspaces.progress import Stopped, watch
from paperclip.workspaces.reporting import collect_and_report
from paperclip.workspaces.sources import Source
from tasks.models import Task
from tasks.queries.inbox import InboxItem, action_of
from tasks.queries.lineage import lineage_of
from tasks.services.branches import close_workspace, open_workspace
from tasks.services.trouble import report_trouble

T = TypeVar("T")


class RunWorkspaces:
    def __init__(self, context: RunContext) -> None:
        self.context, self.held = context, contextlib.ExitStack()
        self.clones: list[tuple[Task, Source, Clone]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.held.close()
        for task, source, clone in self.clones:
            try:
                # A cancelled run's commits are collected too. After a crash, the worker's tidying does it.
                collecting = partial(collect_and_report, clone, source, lineage_of(task))
                found = self.watch(collecting, lambda: self.context.check() is LEASE_LOST)
                close_workspace(task.id, self.context.run, found)
            except Refusal as refusal:
                self.context.log.write("system", f"The commits of {clone.identifier} were not collected. {refusal}\n")

    def watch(self, work: Callable[[], T], must_stop: Callable[[], object]) -> T:
        release_connection()
        return watch(work, on_text=lambda text: self.context.log.write("system", text), must_stop=must_stop)

    def add(self, item: InboxItem) -> Workspace | None:
        """Return None if the task's project has no workspace, or if the workspace cannot be made."""
        if item.project_id is None:
            return None
        task = Task.objects.select_related("project").get(id=item.id)
        if task.project is None or not task.project.has_workspace:
            return None
        try:
            source, lineage = Source.of(task.project), lineage_of(task)
            self.context.mask.extend(source.mask)
            preparing = partial(prepare_workspace, source, lineage, self.held, self.context.run.id)
            workspace, clone = self.watch(preparing, self.context.check)
        except Stopped:
            self.context.check()
            return None
        except Refusal as refusal:
            self.give_up(item, refusal)
            return None
        if clone:
            source.mask.extend(self.context.mask)
            self.clones.append((task, source, clone))
            open_workspace(task.id, self.context.run.id)
        return workspace

    def give_up(self, item: InboxItem, refusal: Refusal) -> None:
        """No agent could do better, so the task goes to the Board and the run counts against nobody."""
        message = self.context.mask.apply(refusal.message)
        if action_of(item) == "unblock":
            self.context.log.write("system", f"{item.identifier} has no workspace. {message}\n")
            return
        advice = "Mend the project's settings or its repository, then answer here."
        report_trouble(item.id, f"Its workspace could not be made. {message}\n\n{advice}")
        self.context.stop = Outcome(RunStatus.INTERRUPTED, refusal.code, message)
