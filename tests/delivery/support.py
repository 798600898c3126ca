"""A project on a real repository. Its agents' runs are played by the test, and its jobs run on the test's thread."""

from contextlib import contextmanager

from django.utils import timezone

from agents.models import Wake, WakeSource
from paperclip.adapters.run_context import RunContext
from paperclip.adapters.run_workspaces import RunWorkspaces
from paperclip.delivery.leases import waiting
from paperclip.delivery.runner import advance
from paperclip.heartbeats.admission import admit
from tasks.models import Check
from tasks.queries.inbox import inbox_of
from tests.adapters.repository import COMMIT, shell
from tests.workspaces.support import Site
from tests.world import Api, id_of, ok

# It fails for a file that says so, and for two files that are each fine alone.
CHECK = "if grep -r BROKEN app; then exit 1; fi; if [ -e app/fire ] && [ -e app/fuel ]; then echo Burnt; exit 1; fi"


def write(name, text="x"):
    return f"mkdir -p $(dirname {name}) && echo '{text}' > {name} && git add -A && git commit -qm 'Write {name}'"


def reviewed_by(*agents):
    return {"stages": [{"participants": [{"type": "agent", "agentId": id_of(agent)}]} for agent in agents]}


def queued(team, *scripts):
    """Tasks that have all passed their own checks, and are approved at the same moment."""
    team.world.configure(requireReview=True)
    tasks = [team.finish(script) for script in scripts]
    for task in tasks:
        ok(team.approve(task))
    return tasks


class Team(Site):
    def __init__(self, world, repository, **workspace):
        where = {} if "repoUrl" in workspace else {"cwd": str(repository)}
        super().__init__(world, **where | {"repoRef": "main"} | workspace)
        self.repository = repository

    @contextmanager
    def run(self, agent, task):
        """A run with the task's workspace. `run.shell` works there."""
        Wake.objects.create(agent=agent, source=WakeSource.ON_DEMAND, reason="manual", is_manual=True)
        admitted = admit(agent.id)
        context = RunContext(admitted.run, admitted.token, admitted.inbox)
        with Api(admitted.token, self.world.company, admitted.run) as run, RunWorkspaces(context) as workspaces:
            (item,) = [item for item in inbox_of(agent) if str(item.id) == id_of(task)]
            run.workspace = workspaces.add(item)
            run.shell = lambda script: shell(run.workspace.directory, script)
            # As when its worker is killed: nothing is collected.
            run.abandon = workspaces.clones.clear
            yield run

    def work(self, task, script, status="done", agent=None):
        """Its assignee takes the task, runs the script and moves it. No job runs yet."""
        agent = agent or self.world.company.agents.get(id=self.world.read(task)["assigneeAgentId"])
        with self.run(agent, task) as run:
            ok(run.checkout(task))
            run.shell(script)
            return ok(run.move(task, status, "All tests pass."))

    def submit(self, script, **fields):
        task = self.task(self.world.backend, **fields)
        self.work(task, script)
        return task

    def finish(self, script, **fields):
        task = self.submit(script, **fields)
        self.deliver()
        return task

    def approve(self, task, agent=None, **body):
        if agent is None:
            return self.world.board.move(task, "done", **body)
        with self.world.run(agent) as run:
            return run.move(task, "done", **body)

    def step(self):
        """Run the job that is first in line. Return False if none is due."""
        branch = waiting(timezone.now()).first()
        return bool(branch) and advance(branch.task_id)

    def deliver(self):
        for _ in range(200):
            if not self.step():
                return
        raise AssertionError("The jobs do not come to an end.")

    def state(self, task):
        """Its status, and then where its code ended or what it waits for."""
        read = self.world.read(task)
        waits = read["waitingOn"] and f"{read['waitingOn']['type']}:{read['waitingOn']['reason']}"
        return f"{read['status']} {waits or read['delivery']}"

    def changes(self, task):
        return ok(self.world.board.get(f"/issues/{id_of(task)}/changes"))

    def last_comment(self, task):
        return self.world.comments(task)[-1]["body"]

    def git(self, words):
        return shell(self.repository, f"git {words}")

    def files(self, ref="main"):
        return set(self.git(f"ls-tree -r --name-only {ref}").split()) - {"app/notes"}

    def push(self, name, text="x", branch="main"):
        """A person commits to a branch."""
        script = f"mkdir -p $(dirname {name}) && echo '{text}' > {name} && git add {name} && {COMMIT} 'By a person'"
        shell(self.repository, f"git checkout -q {branch} && {script} && git checkout -q main")

    @property
    def checks(self):
        return Check.objects.count()
