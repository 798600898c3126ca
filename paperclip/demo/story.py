"""The demo's agents: the example agent, with its comments and decisions read from story.toml and code.toml.

They keep no state. Each run works out from the task how far its story has got, so the user can reassign a task or
restart the demo at any point.
"""

import os
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode

from paperclip.demo.agent import Agent, Json, Refused, call, comment, escalate, finish, move
from paperclip.demo.coding import Clone, OffScript

STORY, CODE = (
    tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8")) for name in ("story.toml", "code.toml")
)
SCRIPTS = {task["title"]: task for task in [*STORY["tasks"], *STORY["subtasks"].values(), *CODE["tasks"]]}
WORK_SEC, DECISION_SEC = 12, 5
WAIT_FOR_COLLEAGUE_SEC = 60


def script_of(task: Json) -> Json:
    """Return the task's script, which is empty for a task that the user wrote."""
    script: Json = SCRIPTS.get(task["title"], {})
    return script


def simulate_work(seconds: float) -> None:
    time.sleep(seconds / float(os.environ["DEMO_SPEED"]))


def company_path() -> str:
    return f"/companies/{os.environ['PAPERCLIP_COMPANY_ID']}"


def wait_for_colleague(is_ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + WAIT_FOR_COLLEAGUE_SEC
    while not is_ready() and time.monotonic() < deadline:
        time.sleep(0.2)


def rival_has_acted(task: Json) -> bool:
    """Whether another agent has taken the offered task, or has commented on it in a run that is still live."""
    context = call("GET", f"/issues/{task['id']}/heartbeat-context")
    began = {a["id"]: a["lastHeartbeatAt"] for a in call("GET", f"{company_path()}/agents") if a["status"] == "running"}
    theirs = [one for one in context["comments"] if one["createdByRunId"] != os.environ["PAPERCLIP_RUN_ID"]]
    has_commented = any(
        one["authorAgentId"] in began and one["createdAt"] >= began[one["authorAgentId"]] for one in theirs
    )
    return bool(context["issue"]["assigneeAgentId"] or has_commented)


def delegate(task: Json, subtask: Json) -> bool:
    """Give the subtask to an agent with the role that it needs. Return whether there was such an agent."""
    colleagues = call("GET", f"{company_path()}/agents?role={subtask['role']}")
    if colleagues:
        call(
            "POST",
            f"/issues/{task['id']}/children",
            title=subtask["title"],
            description=subtask["brief"].strip(),
            priority=subtask["priority"],
            assigneeAgentId=colleagues[0]["id"],
        )
        comment(task, subtask["request"])
    return bool(colleagues)


def can_act_on(item: Json) -> bool:
    """A run has only the workspace of the task that was first in its inbox."""
    is_coding = "edits" in script_of(item) and item["action"] in ("start", "continue", "resume")
    return not is_coding or item["id"] == os.environ.get("PAPERCLIP_WORKSPACE_TASK_ID")


def has_started(title: str) -> bool:
    found = call("GET", f"{company_path()}/issues?{urlencode({'q': title})}")
    return all(task["startedAt"] for task in found if task["title"] == title)


def write_code(task: Json, script: Json) -> str:
    """Do what the task's branch needs next, and return what to say about it."""
    if "PAPERCLIP_WORKSPACE_BRANCH" not in os.environ:
        raise OffScript("This task has no repository.")
    clone, changes = Clone(Path(os.environ["PAPERCLIP_WORKSPACE_DIR"])), call("GET", f"/issues/{task['id']}/changes")
    if changes["check"] and changes["check"]["status"] == "failed":
        if "fails" not in script or f"FAIL: {script['fails']} " not in changes["check"]["output"]:
            raise OffScript("The check fails in a way that I have no edit for.")
        clone.commit(script["mending"], script["mending_subject"])
        return str(script["mended"])
    if not was_submitted(task):
        clone.commit(script["edits"], task["title"])
        if "alongside" in script:
            # If this landed before the other had started, the two would not conflict.
            wait_for_colleague(lambda: has_started(script["alongside"]))
        return str(script["result"])
    if conflicts := clone.merge("origin/main"):
        return f"I merged `main`. We had both added a line to `{'`, `'.join(conflicts)}`, so I kept both."
    return "I am a script and cannot write anything new, so here is the same change again."


def was_submitted(task: Json) -> bool:
    return any(entry["toStatus"] == "in_review" for entry in call("GET", f"/issues/{task['id']}/activity"))


class ScriptedAgent(Agent):
    def act_on(self, item: Json) -> None:
        if can_act_on(item):
            super().act_on(item)
        elif other := next(filter(can_act_on, call("GET", "/agents/me/inbox-lite")), None):
            super().act_on(other)

    def check_out(self, item: Json) -> None:
        if item["assigneeAgentId"] or "offered_to" not in script_of(item):
            super().check_out(item)
            return
        # Each agent waits for the other, or the quicker one would take the task before the other had seen the offer.
        comment(item, "I am free, and going for this one.")
        wait_for_colleague(lambda: rival_has_acted(item))
        try:
            super().check_out(item)
        except Refused as refusal:
            comment(item, f"My checkout got `{refusal.status} {refusal.code}`, so I am taking my next task instead.")
            raise

    def work(self, task: Json, context: Json) -> None:
        simulate_work(WORK_SEC)
        script = script_of(task)
        if "stuck" in script and all(one["body"] != script["stuck"] for one in context["comments"]):
            move(task, "blocked", script["stuck"])
        elif "needs" in script and not task["children"] and delegate(task, STORY["subtasks"][script["needs"]]):
            return  # the run ends with a subtask open, so the task waits for it
        elif "edits" in script:
            try:
                finish(task, write_code(task, script))
            except OffScript as problem:
                move(task, "blocked", f"{problem} I am a script, so I cannot go on.")
        elif script:
            finish(task, script["revised" if "revised" in script and was_sent_back(task) else "result"])
        else:
            super().work(task, context)

    def unblock(self, task: Json, context: Json) -> None:
        simulate_work(DECISION_SEC)
        script = script_of(task)
        is_scripted = task["blockedReason"] == script.get("stuck")
        if is_scripted and "answer" in script:
            comment(task, script["answer"])
        elif is_scripted and (why := script["passed_up"].get(call("GET", "/agents/me")["role"])):
            escalate(task, why)
        else:
            super().unblock(task, context)

    def review(self, task: Json, context: Json) -> None:
        simulate_work(DECISION_SEC)
        script = script_of(task)
        if "changes" in script and not was_sent_back(task):
            move(task, "todo", script["changes"])
        elif "approval" in script:
            move(task, "done", script["approval"])
        else:
            super().review(task, context)


def was_sent_back(task: Json) -> bool:
    return bool(task["executionState"] and task["executionState"]["changesRequestedCount"])


if __name__ == "__main__":
    ScriptedAgent().heartbeat()
