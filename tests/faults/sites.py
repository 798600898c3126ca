"""Paperclip on one machine or on several, and the faults that can strike it."""

import signal
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import psycopg
import redis

from paperclip.stack.datadir import DataDir
from paperclip.stack.postgres import Postgres
from paperclip.stack.redis import Redis
from tests.end_to_end.company import eventually
from tests.end_to_end.stubborn import alive
from tests.stack.instance import Instance

COMMAND_LINES = {
    "web": "roles.web",
    "worker": "roles.worker",
    "beat": "roles.beat",
    "redis": "redis-server",
    "postgres": "postgres -D",
}
KEYS = {"PAPERCLIP_SECRET_KEY": "s" * 50, "PAPERCLIP_ENCRYPTION_KEY": "e" * 50}
SERVICES = (
    "import time; from paperclip.stack import environment, processes; processes.exit_on_signals()\n"
    "with environment.instance(): print('Services have started', flush=True); time.sleep(3600)"
)


class Site:
    """`machines` are by name, and `webs` are those that serve the API."""

    def __init__(self, machines, webs, data_dir):
        self.machines, self.webs = machines, webs
        self.database_url = Postgres(DataDir(data_dir)).url()
        self.redis_url = Redis(DataDir(data_dir)).url()

    @property
    def shared_settings(self):
        return {"DATABASE_URL": self.database_url, "REDIS_URL": self.redis_url, **KEYS}

    def query(self, sql, *values):
        with psycopg.connect(self.database_url, row_factory=psycopg.rows.namedtuple_row) as database:
            return database.execute(sql, values).fetchall()

    def find(self, role, machine=None):
        machines = [self.machines[machine]] if machine else self.machines.values()
        return next(filter(None, (machine.find(COMMAND_LINES[role]) for machine in machines)), None)

    def answers(self):
        """The services and every web server, whatever the workers and beats are doing."""
        try:
            with redis.Redis.from_url(self.redis_url) as broker:
                broker.ping()
            replies = [httpx.get(f"{web.url}/api/health", trust_env=False) for web in self.webs]
            return all(reply.json()["checks"]["database"] for reply in replies)
        except (redis.RedisError, httpx.HTTPError):
            return False

    def kill(self, role, machine=None, *, down_for=0):
        with self.killed(role, machine):
            time.sleep(down_for)

    @contextmanager
    def killed(self, role, machine=None):
        """Its supervisor is held still meanwhile, and then starts another."""
        victim = self.find(role, machine)
        # A worker's children are the agents, which the product has to stop by itself.
        victims = [victim, *([] if role == "worker" else victim.children(recursive=True))]
        with frozen(victim.parent()):
            for process in victims:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            eventually(lambda: alive(victims), lambda left: not left)
            yield
        eventually(lambda: self.find(role, machine))

    def kill_up(self):
        [machine] = self.machines.values()
        machine.stop(signal.SIGKILL)
        eventually(machine.processes, lambda left: not left)
        sys.stderr.write(machine.output)
        machine.launch("up", "--port", str(machine.port))

    def processes(self):
        return [process for machine in self.machines.values() for process in machine.processes()]


@contextmanager
def frozen(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


@contextmanager
def one_machine(scratch, **environment):
    with Instance(scratch, LOGNAME="only", **environment) as machine:
        site = Site({"only": machine}, [machine.already_migrated().start()], machine.data_dir)
        yield site
    eventually(site.processes, lambda left: not left, seconds=10)


@contextmanager
def several_machines(scratch):
    """Each has its own data directory, and tells its agents its name. Only `worker-3` serves the queue `repo`."""
    with ExitStack() as stack:
        machines = {}

        def add(name, **environment):
            machine = Instance(scratch, data_dir=scratch / name, LOGNAME=name, **environment)
            return machines.setdefault(name, stack.enter_context(machine))

        services = add("services").already_migrated()
        services.launch(program=(sys.executable, "-Pc", SERVICES))
        services.wait_for("have started")
        site = Site(machines, [], services.data_dir)
        shared = site.shared_settings
        for name in ("web-1", "web-2"):
            site.webs.append(web := add(name, **shared))
            web.launch("web", "--port", str(web.port))
        for name in ("beat-1", "beat-2"):
            add(name, **shared).launch("beat")
        for name, web, options in [("worker-1", 0, []), ("worker-2", 1, []), ("worker-3", 1, ["--queue", "repo"])]:
            add(name, PAPERCLIP_API_URL=site.webs[web].url, **shared).launch("worker", *options)
        for machine in machines.values():
            machine.wait_for("started")
        eventually(lambda: all(web.is_healthy() for web in site.webs))
        yield site
    eventually(site.processes, lambda left: not left, seconds=10)
