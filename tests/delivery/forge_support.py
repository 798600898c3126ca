"""A project that lands by pull request."""

from django.utils import timezone

from tasks.models import TaskBranch
from tests.adapters.repository import shell
from tests.delivery.support import Team
from tests.world import id_of, ok

WAITING = "in_review system:landing"
WITH_BOARD = "in_review board:stalled"
RETURNED = "todo agent:work"


class ForgeTeam(Team):
    """`repository` is the forge's own copy, which tests only read."""

    def __init__(self, world, repository, url, token, **workspace):
        super().__init__(world, repository, **{"repoUrl": url, "repoToken": token, "land": "pull_request"} | workspace)
        ok(world.board.patch("{C}", maxReturns=20, maxReturnsBeforeBoard=20))

    def poll(self):
        TaskBranch.objects.update(due_at=timezone.now())
        self.deliver()

    def again(self, task, script=":"):
        self.work(task, script)
        self.deliver()

    def answer(self, task):
        ok(self.world.board.post(f"/issues/{id_of(task)}/comments", body="Try again."))
        self.deliver()

    def reopen(self, task):
        ok(self.world.board.move(task, "todo", "One more thing."))

    def branch(self, task):
        return TaskBranch.objects.get(task_id=id_of(task))

    def said(self, task, words):
        return sum(words in comment["body"] for comment in self.world.comments(task))

    def changed(self, task):
        return [file["path"] for file in self.changes(task)["files"]]

    def landed(self, task):
        assert self.state(task) == "done landed"
        return self.changes(task)["landedCommit"]

    def tip(self, name="main"):
        return shell(self.repository, f"git rev-parse {name}")
