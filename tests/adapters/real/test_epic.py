"""Real Claude Code and Codex take an epic to main. The server wakes them, and only their models are scripted."""

import contextlib
import uuid
from pathlib import Path

import pytest

from paperclip.stack.processes import wait_until
from tests.adapters.real.conftest import CLIS
from tests.adapters.real.model import Model, Say, Shell, Tool
from tests.adapters.repository import make_repository, shell

pytestmark = pytest.mark.clis

CHECK = "for test in test_*.py; do [ ! -e $test ] || python3 -B $test; done"
STAFF = {"Reviewer": "codex", "Lead": "claude", "Ada": "claude", "Bo": "codex"}


class PatientModel(Model):
    """A function in its script holds the next answer back until it returns something true."""

    def next_step(self, request):
        while self.script and callable(self.script[0]):
            assert wait_until(self.script.popleft(), 120, pause=0.2)
        return super().next_step(request)


def module(name, code, test):
    return f"echo '{code}' > {name}.py && echo '{test}' > test_{name}.py && git add -A && git commit -qm 'Add {name}'"


def turn(task, *steps):
    done = Tool("update_task", {"task": task, "status": "done", "comment": f"{task} works."})
    return [Tool("checkout_task", {"task": task}), *steps, done, Say("Finished.")]


def test_an_epic_reaches_main_through_a_failed_check_a_conflict_and_a_review(paperclip):
    repository = make_repository(Path.home() / "epic")
    with paperclip.client() as board, contextlib.ExitStack() as stack:

        def call(method, path, **body):
            return board.request(method, f"/api{path}", json=body or None).raise_for_status().json()

        made = call("POST", "/companies", name=f"Till {uuid.uuid4().hex}")
        company, models, ids = f"/companies/{made['id']}", {}, {}
        epic, price, tax, coupon, tip, total = (f"{made['issuePrefix']}-{number}" for number in range(1, 7))
        for (name, kind), manager in zip(STAFF.items(), [None, "Reviewer", "Lead", "Lead"], strict=True):
            cli, model = CLIS[kind], models.setdefault(name, stack.enter_context(PatientModel()))
            config = {"model": cli.model, "baseUrl": model.url + cli.path, "env": {cli.key_variable: model.key}}
            hired = {"name": name, "adapterType": cli.adapter, "adapterConfig": config, "reportsTo": ids.get(manager)}
            ids[name] = call("POST", f"{company}/agents", **hired)["id"]

        def status(task):
            return call("GET", f"/issues/{task}")["status"]

        def delegate(title, assignee, *blockers):
            fields = {"title": title, "description": title, "assignee": assignee, "blocked_by": list(blockers)}
            return Tool("create_task", fields | {"parent": epic})

        models["Lead"].play(
            Tool("checkout_task", {"task": epic}),
            *[delegate("Prices", "ada"), delegate("Tax", "bo", price), delegate("Coupons", "ada", tax)],
            *[delegate("Tips", "bo", tax), delegate("Total", "ada", coupon, tip)],
            *[Tool("comment", {"task": epic, "body": "Delegated."}), Say("Waiting.")],
            *turn(epic),
        )
        models["Ada"].play(
            *turn(price, Shell(module("price", "PRICE = 100", "import price"))),
            *turn(
                coupon,
                lambda: status(tip) == "in_progress",
                Shell(f"echo coupons > app/notes && {module('coupon', 'COUPON = 5', 'import tax, coupon')}"),
            ),
            *turn(total, Shell(module("total", "import tax, coupon, tip", "import total"))),
        )
        taxed = "import price, tax; assert tax.TAX == 10, tax.TAX"
        models["Bo"].play(
            *turn(tax, Shell(module("tax", "TAX = 999", taxed))),
            *turn(tax, Shell(module("tax", "TAX = 10", taxed))),
            *turn(
                tip,
                Shell(f"echo tips > app/notes && {module('tip', 'TIP = 3', 'import tip')}"),
                lambda: status(coupon) == "done",
            ),
            *turn(tip, Shell(f"git merge origin/paperclip/{epic}; echo both > app/notes && git commit -qam Merge")),
        )
        approval = Tool("update_task", {"task": epic, "status": "done", "comment": "It adds up."})
        models["Reviewer"].play(Tool("get_task", {"task": epic}), approval, Say("Approved."))

        workspace = {"cwd": str(repository), "repoRef": "main", "checkCommand": CHECK, "land": "merge"}
        project = call("POST", f"{company}/projects", name="Till", workspace=workspace)
        policy = {"stages": [{"participants": [{"type": "agent", "agentId": ids["Reviewer"]}]}]}
        fields = {"projectId": project["id"], "assigneeAgentId": ids["Lead"], "executionPolicy": policy}
        call("POST", f"{company}/issues", title="Build the till", **fields)

        is_done = wait_until(lambda: status(epic) == "done", 240, pause=0.5)
        assert is_done, [
            (task["title"], task["status"], task["blockedReason"]) for task in call("GET", f"{company}/issues")
        ]
        assert wait_until(lambda: not any(model.script for model in models.values()), 30)
        assert call("GET", f"/issues/{epic}/changes")["landedCommit"] == shell(repository, "git rev-parse main")

    assert shell(repository, f"{CHECK}; ls test_*.py | wc -l; cat app/notes; git status --porcelain") == "5\nboth"
    told = {name: " ".join(model.requests) for name, model in models.items()}
    assert all(words in told["Bo"] for words in ("AssertionError: 999", f"It conflicts with paperclip/{epic}"))
    assert all(words in told["Reviewer"] for words in ("+TAX = 10", "+both", f"{total} works."))
