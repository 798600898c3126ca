"""A Board member without a browser, a company with something of everything, and the addresses of all pages."""

import re
from html.parser import HTMLParser

from django.test import Client
from django.urls import reverse

from agents.models import Agent, AgentStatus
from agents.outcome import failure
from paperclip.adapters.run_log import append_log
from paperclip.dashboard.urls import company_pages
from tasks.models import Task
from tests.costs.support import report
from tests.requests import PAYLOADS, add_materials, add_routine, ask, request_approval
from tests.world import id_of, ok

LONG = "Sửa lỗi đăng nhập trên điện thoại khi người dùng đổi mật khẩu nhưng chưa xác nhận địa chỉ thư điện tử của mình"
REPORT = f"""Tried it on staging, see https://example.com/{"a-long-address/" * 9} and ACME-1.

| Case | Result |
|---|---|
| New password | **fails** |

```python
assert sign_in(user, password="{"correct horse " * 9}")
```
"""
WORKSPACE = {"repoUrl": f"file:///srv/{'a-long-address/' * 9}mobile.git", "setupCommand": "npm ci", "env": {"CI": "1"}}
VARIANTS = [
    "approvals?all=1",
    "issues?view=board",
    "issues?group=goal",
    "issues?q=nothing-like-this",
    "search?q=sua+loi",
]
VARIANTS += ["costs?by=goal", "costs?by=task&period=all", "projects?archived=1", "projects/connect?setup=1"]


class Forms(HTMLParser):
    """The values that a browser would send from each POST form of a page, untouched."""

    def __init__(self, response):
        super().__init__()
        self.found, self.open, self.select, self.textarea = [], None, None, None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        if tag == "form" and given.get("method") == "post" and "action" not in given:
            self.found.append({})
            self.open = self.found[-1]
        elif self.open is None:
            return
        elif tag == "input" and given.get("type") == "checkbox" and "checked" in given and "value" in given:
            self.open.setdefault(name, []).append(given["value"])
        elif tag == "input" and name and (given.get("type") not in ("checkbox", "radio") or "checked" in given):
            self.open[name] = given.get("value", "on" if "checked" in given else "")
        elif tag == "select":
            self.select = name
        elif tag == "option" and ("selected" in given or self.select not in self.open):
            self.open[self.select] = given["value"]
        elif tag == "textarea":
            self.textarea, self.open[name] = name, ""

    def handle_data(self, data):
        if self.textarea:
            self.open[self.textarea] += data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self.textarea = None
        if tag == "form":
            self.open = None


class Member(Client):
    def __init__(self, user):
        super().__init__()
        self.user = user
        self.force_login(user)

    def form(self, path, **having):
        """The first form at that address with those values."""
        response = self.get(path) if isinstance(path, str) else path
        target = having.pop("target", "")
        return next(
            form
            for form in Forms(response).found
            if having.items() <= form.items() and form.get("target", "").startswith(str(target))
        )

    def choose(self, path, do, value):
        """Pick a value from the menu of an action."""
        form = next(form for form in Forms(self.get(path)).found if form.get("form", "").startswith(f"{do}-"))
        return self.post(path, form | {"do": f"{do}:{value}"}, follow=True)

    def ticks(self, path, *tasks):
        """The values of these tasks' boxes in a list."""
        page = self.get(path).text
        return [re.search(rf'name="target"[^>]* value="({id_of(task)}[^"]*)"', page)[1] for task in tasks]

    def bulk(self, path, do, *tasks, **typed):
        return self.submit(path, {"do": do, "target": self.ticks(path, *tasks), **typed})

    def submit(self, path, typed=None, **having):
        return self.post(path, self.form(path, **having) | (typed or {}), follow=True)


def url_of(task):
    return Task.objects.get(id=id_of(task)).get_absolute_url()


def crowd(world, round=0):
    """One more of everything that a page can list. Returns the task with the most on its page."""
    goal = world.goal(f"{LONG} {round}", status="active", description="Vì **khách hàng** đang chờ.")
    below = world.goal(f"Halve support tickets {round}", parentId=goal["id"])
    worker = world.hire(f"Kỹ sư kiểm thử ứng dụng di động Nguyễn {round}", world.cto)
    project = ok(
        world.board.post("{C}/projects", name=f"Mobile {round}", leadAgentId=id_of(worker), workspace=WORKSPACE)
    )
    task = world.task(worker, title=LONG, goalId=goal["id"], priority="critical", projectId=project["id"])
    with world.run(worker) as run:
        ok(run.checkout(task))
        ok(run.say(task, REPORT))
        ok(report(run, 123_456, inputTokens=98_765_432))
        ok(report(run, inputTokens=1200, model=f"local-{round}"))
        append_log(run.run, "stdout", f"\x1b[32mChecked out\x1b[0m {task['identifier']}\n{LONG * 3}\n")
        append_log(run.run, "stderr", "warning: the sandbox refused the key\n")
        ok(run.delegate(task, world.designer, title="W" * 200))
        ok(
            run.move(
                task,
                "blocked",
                f"Tôi cần quyền truy cập. {LONG}.",
                unblockDescriptor={"owner": "board", "action": "Grant"},
            )
        )
    world.run(worker).end(failure("exit", "The command exited with code 1."))
    ok(world.board.patch(f"/agents/{worker.id}/budgets", budgetMonthlyCents=1_000_000, runCapCents=500_000))
    world.blocked(world.backend)
    world.finish(world.ceo, world.task(world.ceo, goalId=below["id"], title="Set the price"), "in_review")
    world.finish(world.frontend, world.task(world.frontend, goalId=below["id"], billingCode="growth"))
    world.task(title="Something about onboarding", description="", goalId=below["id"])
    world.task(title="Sign the partner contract", assigneeUserId=str(world.user.id))
    world.task(offeredToAgentIds=[id_of(world.backend), id_of(world.frontend)], priority="low")
    with world.run(world.cmo) as run:
        ok(run.checkout(world.task(world.cmo, title=LONG)))
        ok(run.post("{C}/agent-hires", name=f"Copywriter {round}", capabilities="Writes the launch emails."))
    stopped = world.hire(f"Analyst {round}", world.cmo)
    Agent.objects.filter(id=stopped.id).update(status=AgentStatus.ERROR, status_note="3 runs in a row did nothing.")
    add_materials(world, task, f"Mobile {round}")
    request_approval(world, details=REPORT)
    ask(world, *PAYLOADS)
    ok(world.board.post(f"/routines/{add_routine(world, LONG, description=REPORT).id}/run"))
    return Task.objects.get(id=task["id"])


def addresses(task, run=None):
    """Every page in the URL map that can be addressed from this task, by its name."""
    run = run or task.assignee_agent.runs.earliest("created_at")
    ids = {
        "approval_id": task.company.approvals.order_by("-id").values_list("id", flat=True).first(),
        "routine_id": task.company.routines.values_list("id", flat=True).first(),
        "project_id": task.project_id,
        "key": task.documents.values_list("key", flat=True).first(),
    }
    found = {"questions": asked.task.get_absolute_url()} if (asked := task.company.questions.first()) else {}
    for pattern in company_pages:
        ref = run.agent.url_key if str(pattern.pattern).startswith("agents/") else task.identifier
        known = {"ref": ref, "goal_id": task.goal_id, "run_id": run.id, "scope_id": run.agent_id}
        known |= {name: pk for name, pk in ids.items() if pk}
        if pattern.pattern.converters.keys() <= known.keys():
            arguments = {name: known[name] for name in pattern.pattern.converters}
            found[pattern.name] = reverse(pattern.name, kwargs={"prefix": task.company.task_prefix, **arguments})
    return found | {variant: task.company.get_absolute_url() + variant for variant in VARIANTS}


def html_addresses(task, run=None):
    return {
        name: url
        for name, url in addresses(task, run).items()
        if not url.endswith((".csv", "/log", "/lines")) and name != "run-link"
    }
