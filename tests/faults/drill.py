"""A company that is given work before, during and after each fault, and the clock on its recovery."""

import itertools
import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.end_to_end.company import Company, eventually
from tests.world import BRIEF, ok

LONG_TASKS = 3
OFFERED_TO = 4
PATIENCE_SEC = 120  # only bounds a failure


@dataclass
class Recovery:
    fault: str
    outage: float
    new_work: float
    held_work: float | None

    def __str__(self):
        held = "not interrupted" if self.held_work is None else f"{self.held_work:.1f} s"
        return f"| {self.fault} | {self.outage:.1f} s | {self.new_work:.1f} s | {held} |"


class Drill:
    """The first agents get one long task in each round, so that every fault finds tasks held."""

    def __init__(self, site, client, scratch, agent_count, queues=()):
        self.site, self.scratch = site, scratch
        self.company = Company(client, ok(client.post("/api/companies", json={"name": "Drill"})))
        self.agents = [self.hire(number, dict(queues).get(number)) for number in range(agent_count)]
        self.keys = {agent["id"]: self.company.post(f"/agents/{agent['id']}/keys")["token"] for agent in self.holders}
        self.numbers = itertools.count()
        self.created, self.recoveries, self.write_seconds = [], [], []

    @property
    def holders(self):
        return self.agents[:LONG_TASKS]

    def hire(self, number, queue):
        home = self.scratch / f"agent-{number}"
        home.mkdir()
        shutil.copy(Path(__file__).with_name("agent.py"), home)
        config = {"command": sys.executable, "args": ["-IS", "agent.py"], "cwd": str(home)}
        return self.company.hire(config, name=f"Agent {number}", workerQueue=queue) | {"home": home}

    def journal(self):
        for agent in self.agents:
            with suppress(FileNotFoundError):
                *lines, _half_written = (agent["home"] / "journal").read_text().split("\n")
                for line in lines:
                    yield json.loads(line) | {"agent": agent}

    def create(self, title, **body):
        """As a careful client would: with one idempotency key, on each web server in turn, until one says yes."""
        body |= {"title": title, "description": BRIEF, "idempotencyKey": title}
        webs = itertools.cycle(self.site.webs)

        def attempt():
            with suppress(httpx.TransportError):
                began = time.monotonic()
                reply = self.company.client.post(f"{next(webs).url}/api/companies/{self.company.id}/issues", json=body)
                self.write_seconds.append(time.monotonic() - began)
                return reply.status_code != 503 and ok(reply)

        self.created.append(eventually(attempt, seconds=PATIENCE_SEC)["id"])
        return self.created[-1]

    def feed(self, count, pause=0.0, offer_every=3):
        ids = [agent["id"] for agent in self.agents]
        for number in itertools.islice(self.numbers, count):
            if number % offer_every:
                self.create(f"Task {number}", assigneeAgentId=ids[number % len(ids)])
            else:
                self.create(f"Task {number}", offeredToAgentIds=(ids * 2)[number % len(ids) :][:OFFERED_TO])
            time.sleep(pause)

    @contextmanager
    def long_tasks_held(self):
        """Yields the runs that hold them."""
        for agent in self.holders:
            (agent["home"] / "hold").touch()
        ids = [self.create(f"Long {next(self.numbers)}", assigneeAgentId=agent["id"]) for agent in self.holders]
        taken = eventually(
            lambda: [entry for entry in self.journal() if entry["kind"] == "checkout" and entry["task"] in ids],
            lambda entries: len(entries) >= len(ids),
        )
        yield taken
        for agent in self.holders:
            (agent["home"] / "hold").unlink()

    def round(self, name, strike, task_count):
        """`strike` is given the held tasks, and returns once whatever it killed has been started again."""
        early = task_count // 2
        with ThreadPoolExecutor(1) as board:
            with self.long_tasks_held() as held:
                self.feed(early)
                feeding = board.submit(self.feed, task_count - early - LONG_TASKS - 1, pause=0.1)
                struck = time.time()
                strike(held)
                eventually(self.site.answers, seconds=PATIENCE_SEC)
                back = time.time()
                offer = [agent["id"] for agent in self.agents]
                probe = self.create(f"Probe {next(self.numbers)}", offeredToAgentIds=offer, priority="critical")
            feeding.result()
        self.wait_until_finished()
        self.write_late(held)
        self.recoveries.append(Recovery(name, back - struck, *self.resumed_after(back, probe, struck)))

    def resumed_after(self, back, probe, struck):
        """Seconds until the probe was checked out, and until the last interrupted task was checked out again."""
        checkouts = self.site.query(
            "SELECT entity_id::text AS task, count(*), extract(epoch FROM max(created_at))::float AS latest"
            " FROM agents_activity WHERE action = 'issue.checked_out' GROUP BY entity_id"
        )
        again = [max(row.latest - back, 0) for row in checkouts if row.count > 1 and row.latest > struck]
        return next(row.latest for row in checkouts if row.task == probe) - back, max(again, default=None)

    def wait_until_finished(self):
        unfinished = """
            SELECT identifier, status FROM tasks_task WHERE status <> 'done'
            UNION ALL SELECT id::text, status FROM agents_run WHERE lease_expires_at IS NOT NULL
        """
        eventually(lambda: self.site.query(unfinished), lambda left: not left, seconds=PATIENCE_SEC)

    def write_late(self, held):
        """An agent's key outlives its runs, so only the fencing stands between these and the thread."""
        for entry in held:
            headers = {"Authorization": f"Bearer {self.keys[entry['agent']['id']]}", "X-Paperclip-Run-Id": entry["run"]}
            reply = self.company.client.post(
                f"/api/issues/{entry['task']}/comments", json={"body": "Late."}, headers=headers
            )
            assert reply.status_code in (201, 409), reply.text

    def machine_of(self, run_id):
        return next(entry["machine"] for entry in self.journal() if entry["kind"] == "start" and entry["run"] == run_id)

    def agent_processes(self):
        """Found from outside, since the ids that an agent sees may be those of its sandbox."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("PAPERCLIP_COMPANY_ID") == self.company.id:
                    found.append(process)
        return found

    def kill_agent(self, held):
        for process in self.agent_processes():
            with suppress(psutil.NoSuchProcess):
                is_script = process.cmdline()[1:] == ["-IS", "agent.py"]
                if is_script and process.environ().get("PAPERCLIP_RUN_ID") == held[0]["run"]:
                    return process.kill()
        raise AssertionError("The agent that holds the task is not running.")

    def report(self):
        [(runs,)] = self.site.query("SELECT count(*) FROM agents_run")
        size = f"{len(self.agents)} agents, {len(self.created)} tasks, {runs} runs"
        head = ["| Fault | Down for | New work starts | Interrupted work resumes |", "|---|---|---|---|"]
        slowest = f"The Board's slowest write took {max(self.write_seconds):.1f} s."
        return "\n".join(["", size, *head, *map(str, self.recoveries), slowest])


@contextmanager
def drilling(site, scratch, agent_count, queues=()):
    with site.webs[0].client() as client:
        yield Drill(site, client, scratch, agent_count, queues)
