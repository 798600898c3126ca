"""A random history of a project on real git: agents, reviewers, a person, and workers that crash or freeze."""

import random
from collections import Counter

from django.utils import timezone

from paperclip.delivery import landing, leases, runner
from paperclip.delivery.work import Work
from paperclip.workspaces.progress import Stopped
from paperclip.workspaces.tidying import tidy_clones
from tasks.models import Task
from tasks.services import gates
from tasks.services.escalation import escalate_overdue
from tests.adapters.repository import COMMIT, shell
from tests.delivery.promises import Books
from tests.delivery.support import reviewed_by, write
from tests.world import ok

MAX_OPEN_TASKS = 5
PAST_THE_LEASE = leases.LEASE.total_seconds() + 1
# A job can be disturbed before each of these, which is between any two things that it does.
POINTS = [
    *((gates, name) for name in ("show_changes", "show_check", "pass_checks", "send_back", "hold", "check_again")),
    *((gates, name) for name in ("may_land", "record_landing", "leave_on_branch")),
    *((Work, name) for name in ("slowly", "confirm")),
]
MEND = """
for ref in {}; do
    ! git rev-parse -q --verify origin/$ref || git merge -q --no-edit -X ours origin/$ref || git commit -qam Merge
done
rm -f app/broken; [ ! -e app/fire ] || rm -f app/fuel
git add -A; git commit -qm Mend || :
"""


class Crash(BaseException):
    """No handler of the product catches it."""


class History:
    def __init__(self, team, clock, monkeypatch, seed, *, is_calm=False):
        """A calm history has no links, crashes or meddling, and so comes to its first landings sooner."""
        self.team, self.world, self.clock, self.random = team, team.world, clock, random.Random(seed)
        self.books, self.story, self.seen = Books(team, is_all_reviewed=seed % 2 == 1), [], Counter()
        self.countdown, self.disturbance, self.is_calm = 0, None, is_calm
        self.home = "main" if seed % 3 else "--detach"
        team.git(f"checkout -q {self.home}")
        team.set(land="branch" if seed % 5 == 4 else "merge")
        self.world.configure(requireReview=self.books.is_all_reviewed)
        # A worker then learns as late as possible that it has lost its lease, and at the same point each time.
        monkeypatch.setattr(leases, "RENEW_EVERY_SEC", 3600)
        monkeypatch.setattr(leases, "GIVE_UP_AFTER_SEC", 3600)
        monkeypatch.setattr(landing, "move_target", self.books.watching(landing.move_target))
        for owner, name in POINTS:
            monkeypatch.setattr(owner, name, self.with_point(name, getattr(owner, name)))

    def with_point(self, name, function):
        def call(*arguments, **options):
            self.countdown -= 1
            is_critical = name in ("may_land", "record_landing") and self.random.random() < 0.4
            if self.disturbance and (self.countdown == 0 or is_critical):
                disturbance, self.disturbance = self.disturbance, None
                self.tell(f"Before {name}: {disturbance.__name__}")
                try:
                    disturbance()
                except Exception as error:
                    raise Crash from error  # The job would otherwise take a broken promise for its own failure.
            return function(*arguments, **options)

        return call

    def tell(self, line):
        self.story.append(line)

    def pick(self, **where):
        tasks = list(Task.objects.filter(**where).order_by("number"))
        return self.random.choice(tasks) if tasks else None

    def play(self, steps):
        weights = {self.create: 5, self.work: 14, self.job: 22, self.approve: 10, self.wait: 1, self.rush: 6}
        weights |= {} if self.is_calm else self.meddlers()
        for _ in range(steps):
            self.one_of(weights)

    def meddlers(self):
        by_a_person = {self.push_to_target: 0.8, self.push_to_branch: 0.6, self.request_changes: 0.2}
        return by_a_person | {self.cancel: 0.2, self.reopen: 0.3, self.add_subtask: 0.3}

    def one_of(self, weights):
        """An action returns False if there is nothing to do it to."""
        while (action := self.random.choices(list(weights), list(weights.values()))[0])() is False:
            pass
        self.seen[action.__name__] += 1
        self.books.audit()

    # Tasks and agents

    def create(self, parent=None):
        world, is_open = self.world, {"status__in": ["todo", "blocked", "in_review"]}
        if not parent and Task.objects.filter(**is_open).count() >= MAX_OPEN_TASKS:
            return False
        fields = {"executionPolicy": reviewed_by(world.cto)} if self.random.random() < 0.3 else {}
        if parent := parent or (self.has_link() and self.pick(**is_open)):
            fields["parentId"] = str(parent.id)
        if self.has_link() and (blocker := self.pick(parent=parent or None)):
            fields["blockedByIssueIds"] = [str(blocker.id)]
        task = self.team.task(self.random.choice([world.backend, world.frontend]), **fields)
        self.tell(f"Create {task['identifier']} {fields}")
        return Task.objects.get(id=task["id"])

    def has_link(self):
        return not self.is_calm and self.random.random() < 0.2

    def add_subtask(self):
        """A task at a gate gets a subtask, which is finished at once."""
        if not (parent := self.pick(status="in_review")):
            return False
        if (subtask := self.create(parent)).ready:
            self.work(subtask, is_careful=True)
            self.bring_to_queue(subtask)
            runner.advance(subtask.id)
        return True

    def rush(self):
        """Several tasks reach the queue at the same moment."""
        if Task.objects.filter(delivery="landing").exists() or Task.objects.filter(delivery="checks").count() > 1:
            return False
        for made in [self.team.task(self.world.backend) for _ in range(3)]:
            self.work(task := Task.objects.get(id=made["id"]))
            self.bring_to_queue(task)
        return True

    def bring_to_queue(self, task):
        runner.advance(task.id)
        if (task := Task.objects.get(id=task.id)).delivery == "review":
            self.approve(task)

    def work(self, task=None, *, is_careful=False):
        if not (task := task or self.pick(ready=True)):
            return False
        own, scripts = f"paperclip/{task.identifier}", []
        extras = ["", "", "notes", "notes", "fire", "fuel", "broken", "unsaved", "nothing"]
        extra = "" if is_careful or (task.returns and self.random.random() < 0.7) else self.random.choice(extras)
        if task.returns or is_careful:
            scripts.append(MEND.format(f"{own} {task.branch.target if task.has_branch else ''}"))
        if extra != "nothing":
            name = self.books.new_file(task)
            scripts.append(f"touch {name}" if extra == "unsaved" else write(name, name))
        if extra in ("notes", "fire", "fuel", "broken"):
            scripts.append(write(f"app/{extra}", f"{extra.upper()} {name}"))
        is_killed = not (is_careful or self.is_calm) and self.random.random() < 0.15
        self.tell(f"Work on {task.identifier}: {extra} {'killed' * is_killed}")
        with self.team.run(task.assignee_agent, task) as run:
            ok(run.checkout(task))
            self.books.agent_commits[run.shell("\n".join(["set -e", *scripts, "git rev-parse HEAD"])).split()[-1]] = (
                run.workspace.directory
            )
            if run.move(task, "done").status_code != 200:
                ok(run.say(task, "I wait for the subtasks."))
            if is_killed:
                run.abandon()
        return True

    def approve(self, task=None):
        if not (task := task or self.pick(delivery="review")):
            return False
        shown = self.team.changes(task)
        reply = self.team.approve(task, task.waiting_agent, **({"commit": shown["head"]} if shown["head"] else {}))
        self.tell(f"Approve {task.identifier}: {reply.status_code}")
        if reply.status_code == 200:
            self.books.approvals[task.id].append(shown)
        return reply.status_code == 200

    # The person

    def move(self, to, **where):
        if not (task := self.pick(**where)):
            return False
        self.tell(f"Move {task.identifier} from {task.status} to {to}")
        return self.world.board.move(task, to).status_code == 200

    def request_changes(self):
        return self.move("todo", status="in_review")

    def cancel(self):
        return self.move("cancelled", status__in=["todo", "blocked", "in_review"])

    def reopen(self):
        return self.move("todo", status__in=["done", "cancelled"])

    def push(self, branch, script=":"):
        self.tell(f"Push to {branch}: {script}")
        commit = f"{script}; touch {self.books.new_file()} && git add -A && {COMMIT} Mine && git rev-parse HEAD"
        made = shell(self.team.repository, f"git checkout -q {branch} && {commit} && git checkout -q {self.home}")
        self.books.persons_commits[made] = branch

    def push_to_target(self):
        scripts = [":", f"echo {len(self.story)} > app/notes", "[ -e app/fuel ] || touch app/fire"]
        self.push("main", "rm -f app/broken; " + self.random.choice([*scripts * 3, "echo BROKEN > app/broken"]))

    def push_to_branch(self):
        task = self.pick(status__in=["todo", "blocked", "in_review"], has_branch=True)
        if not (task and self.team.git(f"branch --list {task.branch.name}")):
            return False
        return self.push(task.branch.name, self.random.choice([":", ":", f"echo {len(self.story)} > app/notes"]))

    # Workers

    def wait(self):
        self.tell("A minute passes")
        self.clock.advance(61)
        tidy_clones()
        escalate_overdue()

    def job(self):
        due = list(leases.waiting(timezone.now()))
        if not (due and (lease := leases.claim(self.random.choice(due).task_id))):
            return False
        self.tell(f"Job for {[(branch.task.identifier, branch.task.delivery) for branch in lease.branches]}")
        self.seen["batch"] += len(lease.branches) > 1
        self.countdown = self.random.randint(1, 8)
        if not self.is_calm:
            self.disturbance = self.random.choice([None, None, None, self.crash, self.crash, self.freeze, self.meddle])
        try:
            runner.work_on(lease)
        except Crash as crash:
            if crash.__cause__:
                raise crash.__cause__ from None
            self.clock.advance(self.random.choice([0, *[PAST_THE_LEASE] * 4]))
            return True
        except (Stopped, leases.NoSlot):
            pass
        finally:
            self.disturbance = None
        lease.release(needs_slot=False)
        return True

    def crash(self):
        self.seen["crash"] += 1
        raise Crash

    def meddle(self):
        self.one_of(self.meddlers())

    def freeze(self):
        """The lease runs out, and another worker goes on, perhaps until it dies. Then the first one thaws."""
        self.seen["freeze"] += 1
        self.clock.advance(PAST_THE_LEASE)
        self.meddle()
        self.job()

    def finish(self):
        """With a mended target and everybody's help, each task closes."""
        self.push("main", "rm -f app/broken app/fuel")
        for _ in range(40):
            self.wait()
            self.team.deliver()
            self.books.audit()
            if not (tasks := Task.objects.exclude(status__in=["done", "cancelled"]).order_by("-number")):
                return
            for task in (Task.objects.get(id=one.id) for one in tasks):
                self.help(task)
        raise AssertionError(f"These never close: {[(task.identifier, self.team.state(task)) for task in tasks]}")

    def help(self, task):
        if task.ready:
            self.work(task, is_careful=True)
        elif task.delivery == "review":
            self.approve(task)
        elif task.is_escalated:
            self.tell(f"Answer {task.identifier}: {task.blocked_reason}")
            ok(self.world.board.move(task, "todo"))
