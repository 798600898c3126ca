"""One company, driven over HTTP by its Board and its external agents, under either version."""

from contextlib import contextmanager

from tests.end_to_end.company import Company, eventually
from tests.world import BRIEF, ok


class Office(Company):
    """It finds tasks by title and agents by name, so that it needs nothing from the version that made them."""

    def __init__(self, client, keys):
        [company] = ok(client.get("/api/companies"))
        super().__init__(client, company)
        self.keys = keys

    def hire(self, name, adapter="external", config=None, **body):
        """It has no timer, so it runs only when it is given something."""
        settings = {"adapterType": adapter, "adapterConfig": config or {}}
        agent = self.post("{C}/agents", name=name, runtimeConfig={"heartbeat": {"enabled": False}}, **settings, **body)
        if adapter == "external":
            self.keys[name] = self.post(f"/agents/{name}/keys", name="First")["token"]
        return agent

    def task(self, title, agent=None, **body):
        return self.post("{C}/issues", title=title, description=BRIEF, assigneeAgentId=agent, **body)

    def find(self, title):
        [task] = [task for task in self.get("{C}/issues") if task["title"] == title]
        return self.read(task)

    def path(self, title):
        return f"/issues/{self.find(title)['id']}"

    def state(self, title):
        task = self.find(title)
        wait = task["waitingOn"]
        return (task["status"], wait["type"], wait["reason"]) if wait else (task["status"],)

    def ended_runs(self, name):
        """Oldest first."""
        agent = self.get(f"/agents/{name}")
        return [run for run in self.runs() if run["agentId"] == agent["id"] and not run["leaseExpiresAt"]]

    def run_caused_by(self, name, cause):
        earlier = len(self.ended_runs(name))
        cause()
        return eventually(lambda: self.ended_runs(name)[earlier:])[0]

    def wake(self, name):
        return self.run_caused_by(name, lambda: self.post(f"/agents/{name}/wakeup"))

    def inbox(self, name):
        """The action for each task, by title."""
        return {item["title"]: item["action"] for item in Caller(self, name).get("/agents/me/inbox-lite")}

    def open_run(self, name):
        return Caller(self, name, Caller(self, name).post("/agents/me/heartbeats")["id"])

    @contextmanager
    def run(self, name):
        run = self.open_run(name)
        yield run
        run.finish()


class Caller(Company):
    """An external agent, with its key."""

    def __init__(self, office, name, run_id=None):
        super().__init__(office.client, {"id": office.id})
        self.office, self.run_id = office, run_id
        self.headers = {"Authorization": f"Bearer {office.keys[name]}"}
        if run_id:
            self.headers["X-Paperclip-Run-Id"] = run_id

    def send(self, method, path, body=None):
        path = "/api" + path.replace("{C}", f"/companies/{self.id}")
        return self.client.request(method, path, json=body, headers=self.headers)

    def call(self, method, path, body=None):
        return ok(self.send(method, path, body))

    def take(self, title):
        return self.post(f"{self.office.path(title)}/checkout")

    def move(self, title, status, comment="That is where it stands."):
        return self.patch(self.office.path(title), status=status, comment=comment)

    def say(self, title, body):
        return self.post(f"{self.office.path(title)}/comments", body=body)

    def finish(self):
        self.post(f"/heartbeat-runs/{self.run_id}/finish", summary="That is all.")
