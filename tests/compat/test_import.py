"""A company that is built in a running Node Paperclip, and exported there, moves in and goes on working."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from django.db import connection

from paperclip.stack.processes import wait_until
from tests.compat import install
from tests.end_to_end.company import EXAMPLE, Company
from tests.stack.instance import free_port, serving
from tests.world import BRIEF, ok

pytestmark = [
    pytest.mark.compat,
    pytest.mark.skipif(
        not os.environ.get("PAPERCLIP_REFERENCE_DIR"),
        reason="Set PAPERCLIP_REFERENCE_DIR to an installation of the Node Paperclip, or use `make test-compat`.",
    ),
]
DATABASE = "node_paperclip"
TEXT = 'Lỗi đăng nhập: "yes" #1\n\n---\n- 😀'
SETTINGS = {
    "NODE_ENV": "production",
    "HOST": "127.0.0.1",
    "SERVE_UI": "false",
    "PAPERCLIP_ANNOUNCEMENTS_ENABLED": "false",
    "PAPERCLIP_OPEN_ON_LISTEN": "false",
    "PAPERCLIP_DB_BACKUP_ENABLED": "false",
    "PAPERCLIP_MIGRATION_AUTO_APPLY": "true",
    "PAPERCLIP_MIGRATION_PROMPT": "never",
}


@contextmanager
def empty_database():
    """On the tests' own PostgreSQL. Yields the variables that lead to it."""
    own = connection.settings_dict
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {DATABASE}")
    try:
        login = {f"PG{name}": own[name] for name in ("HOST", "USER", "PASSWORD")}
        yield {"DATABASE_URL": f"postgres:///{DATABASE}", **login}
    finally:
        with connection.cursor() as cursor:
            cursor.execute(f"DROP DATABASE {DATABASE} WITH (FORCE)")


def is_up(client):
    with suppress(httpx.HTTPError, ValueError):
        return client.get("/api/health").json().get("status") == "ok"
    return False


@contextmanager
def running_reference(home):
    home.mkdir()
    port, root, log = free_port(), install.reference_dir(), home / "server.log"
    keys = dict.fromkeys(["PAPERCLIP_AGENT_JWT_SECRET", "BETTER_AUTH_SECRET"], secrets.token_hex(16))
    with empty_database() as database, log.open("w") as output:
        server = psutil.Popen(
            [root / "node/bin/node", root / "node_modules/@paperclipai/server/dist/index.js"],
            env=install.environment(home) | SETTINGS | keys | database | {"PORT": str(port)},
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
                wait_until(lambda: server.poll() is not None or is_up(client), 300, pause=0.5)
                assert is_up(client), log.read_text()[-3000:]
                yield client
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [*server.children(recursive=True), server]:
                    process.kill()
            server.wait()


def build(there):
    """Its agents never wake there. Returns the task that is left for after the move."""
    # The reference leaves an absolute command out of an export.
    config = {"command": Path(sys.executable).name, "args": EXAMPLE["args"], "env": {"REGION": "north"}}
    asleep = {
        "adapterType": "process",
        "adapterConfig": config,
        "runtimeConfig": {"heartbeat": {"wakeOnDemand": False}},
    }
    skill = there.post("{C}/skills", name="Proofing", markdown="---\nname: Proofing\ndescription: Rising\n---\nWait.")
    ceo = there.post("{C}/agents", name="Chief", role="ceo", **asleep)
    baker = there.post("{C}/agents", name="Baker", reportsTo=ceo["id"], desiredSkills=[skill["key"]], **asleep)
    project = there.post("{C}/projects", name="Bread", description="Daily.", leadAgentId=baker["id"])
    label = there.post("{C}/labels", name="Rye", color="#aa5500")

    def task(title, **body):
        return there.post("{C}/issues", title=title, **{"description": BRIEF, "projectId": project["id"]} | body)

    parent = task("Plan the week", description=TEXT, labelIds=[label["id"]], priority="high")
    task("Buy flour", parentId=parent["id"], status="done")
    task("Sell cake", status="cancelled")
    task("Open on Sunday", status="blocked", blockedByIssueIds=[parent["id"]])
    there.post(f"/issues/{parent['id']}/comments", body=TEXT)
    there.call("PUT", f"/issues/{parent['id']}/documents/plan", {"format": "markdown", "body": TEXT})
    files = {"file": ("notes.txt", b"Rye.", "text/plain")}
    ok(there.client.post(f"/api/companies/{there.id}/issues/{parent['id']}/attachments", files=files))
    routine = there.post("{C}/routines", title="Open up", assigneeAgentId=baker["id"], projectId=project["id"])
    there.post(f"/routines/{routine['id']}/triggers", kind="schedule", cronExpression="0 6 1 1 *")
    return task("Bake", assigneeAgentId=baker["id"])


def census(company):
    def task_facts(task):
        task = company.read(task)
        below = {
            kind: company.get(f"/issues/{task['id']}/{kind}")
            for kind in ("comments", "documents", "attachments", "work-products")
        }
        return {
            **{key: task[key] for key in ("title", "description", "status", "priority", "createdAt")},
            "links": (
                bool(task["parentId"]),
                [other["identifier"] for other in task["blockedBy"]],
                len(task["labelIds"]),
            ),
            **{kind: [row.get("body") or row.get("sha256") for row in rows] for kind, rows in below.items()},
        }

    agents = {agent["id"]: agent for agent in company.get("{C}/agents")}
    return {
        "agents": {one["name"]: (one["role"], agents.get(one["reportsTo"], {}).get("name")) for one in agents.values()},
        "tasks": {task["identifier"]: task_facts(task) for task in company.get("{C}/issues")},
        **{kind: len(company.get(f"{{C}}/{kind}")) for kind in ("projects", "labels", "routines")},
    }


@pytest.mark.django_db(transaction=True)
def test_a_company_moves_in_with_equal_counts_and_its_agent_finishes_a_task(tmp_path):
    with running_reference(tmp_path / "home") as client:
        there = Company(client, ok(client.post("/api/companies", json={"name": "Bakery"})))
        left_to_do, expected = build(there), census(there)
        everything = dict.fromkeys(["company", "agents", "projects", "issues", "skills"], True)
        (tmp_path / "export.json").write_text(json.dumps(there.post("{C}/export", include=everything)))
    assert (len(expected["agents"]), len(expected["tasks"])) == (2, 5)

    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with serving(tmp_path, PATH=path) as paperclip, paperclip.client() as client:
        result = paperclip.run("import", "export.json")
        print(result.stdout)
        assert result.returncode == 0, result.stderr
        here = Company(client, ok(client.get("/api/companies"))[0])
        assert census(here) == expected
        task = here.get(f"/issues/{left_to_do['identifier']}")
        assert [(skill["name"], skill["agentIds"]) for skill in here.get("{C}/skills")] == [
            ("Proofing", [task["assigneeAgentId"]])
        ]
        assert here.runs() == []
        here.post(f"/agents/{task['assigneeAgentId']}/resume")
        here.wait_for_status(task, "done")
