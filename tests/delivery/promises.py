"""What must hold after every step of a random history. It is judged from git and from the test's own records."""

import itertools
from collections import defaultdict
from datetime import timedelta

from django.utils import timezone

from paperclip.delivery.leases import waiting
from tasks.models import Check, Task
from tasks.queries.links import open_work
from tests.adapters.repository import shell


class Books:
    def __init__(self, team, is_all_reviewed):
        self.team, self.git, self.is_all_reviewed = team, team.git, is_all_reviewed
        self.numbers = itertools.count()
        self.files = defaultdict(set)  # Each piece of a task's work is a file that nobody deletes.
        self.approvals = defaultdict(list)  # what the reviewer was shown
        self.agent_commits, self.persons_commits = {}, {self.git("rev-parse main"): "main"}
        self.moves, self.judged_moves, self.judged_finishes = [], 0, set()

    def new_file(self, task=None):
        name = f"app/work-{next(self.numbers)}"
        self.files[task and task.id].add(name)
        return name

    def watching(self, move_target):
        def move(mirror, target, commit):
            move_target(mirror, target, commit)
            self.moves.append((target.branch, target.commit, commit))

        return move

    def commits(self, ref):
        return set(self.git(f"rev-list {ref}").split())

    def audit(self):
        tasks = list(Task.objects.order_by("completed_at"))
        for branch, old, new in self.moves[self.judged_moves :]:
            self.passed_its_check(new)
            self.was_approved(tasks, branch, old, new)
        self.judged_moves = len(self.moves)
        self.no_commit_is_lost()
        for task in tasks:
            if task.status == "done" and (task.id, task.completed_at) not in self.judged_finishes:
                self.judged_finishes.add((task.id, task.completed_at))
                self.is_where_it_says(task, tasks)
            elif not task.is_closed:
                assert self.can_go_on(task), f"waits on nobody who can act: {task}, {self.team.state(task)}"

    def passed_its_check(self, commit):
        files = self.team.files(commit)
        assert "app/broken" not in files, "unchecked: it is broken"
        assert not {"app/fire", "app/fuel"} <= files, "unchecked: it burns"
        passed = " ".join(f"{check.commit}^{{tree}}" for check in Check.objects.filter(status="passed"))
        [mirror] = self.team.repository.parent.glob("data/mirrors/*.git")
        assert self.git(f"rev-parse {commit}^{{tree}}") in shell(mirror, f"git rev-parse {passed}"), "unchecked"

    def was_approved(self, tasks, branch, old, new):
        arrived = self.commits(f"{old}..{new}")
        for task in tasks:
            is_reviewed = task.execution_policy or self.approvals[task.id] or self.is_all_reviewed
            if is_reviewed and task.delivery in ("landing", "landed") and task.branch.target == branch:
                approved = {shown["head"] for shown in self.approvals[task.id]}
                assert task.branch.head in approved or task.branch.head not in arrived, f"unapproved: {task}"
        if self.is_all_reviewed:
            approved = [shown for shown in itertools.chain(*self.approvals.values()) if shown["head"] in arrived]
            seen = {file["path"] for shown in approved for file in shown["files"]}
            seen |= {file["oldPath"] for shown in approved for file in shown["files"]}
            assert set(self.git(f"diff --name-only --no-renames {old} {new}").split()) <= seen, "unapproved files"

    def no_commit_is_lost(self):
        ours = {new for _, _, new in self.moves}
        history = set(self.git("reflog --format=%H main").split())
        assert history <= ours | self.persons_commits.keys(), "unchecked: something else moved main"
        everything = self.commits("--branches")
        assert history <= self.commits("main"), "lost: main was rewritten"
        assert ours | self.persons_commits.keys() <= everything, "lost: a commit that was in the repository"
        for commit in self.agent_commits.keys() - everything:
            assert commit in shell(self.agent_commits[commit], "git rev-list --branches"), "lost: an agent's commit"

    def is_where_it_says(self, task, tasks):
        changes = self.team.changes(task)
        for subtask in tasks:
            if subtask.delivery == "landed" and subtask.branch.target == changes["branch"]:
                self.files[task.id] |= self.files[subtask.id]
        places = {"on_branch": changes["head"], "landed": changes["landedCommit"], "unchanged": changes["target"]}
        if task.delivery != "unchanged":
            holder = changes["branch"] if task.delivery == "on_branch" else changes["target"]
            assert places[task.delivery] in self.commits(holder), f"misplaced: {holder} lacks the commit of {task}"
        if self.files[task.id]:
            assert self.files[task.id] <= self.team.files(places[task.delivery]), f"misplaced: the work of {task}"

    def can_go_on(self, task):
        if task.is_at_server_gate:
            return waiting(timezone.now() + timedelta(minutes=2)).filter(task=task).exists()
        if task.waiting_on == "agent":
            return str(task.id) in dict(self.team.world.inbox(task.waiting_agent))
        return bool(open_work(task)) if task.waiting_on == "tasks" else task.is_escalated
