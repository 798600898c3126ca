"""The demo's agents: the example agent, with its comments and decisions read from story.toml.

They keep no state. Each run works out from the task how far its story has got, so the user can reassign a task or
restart the demo at any point.
"""

import os
import time
import tomllib
from pathlib import Path

from paperclip.demo.agent import Agent, Json, Refused, call, comment, escalate, finish, move

STORY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SCRIPTS = {task["title"]: task for task in [*STORY["tasks"], *STORY["subtasks"].values()]}
WORK_SEC, DECISION_SEC = 12, 5
WAIT_FOR_RIVAL_SEC = 30


def script_of(task: Json) -> Json:
    """Return the task's script, which is empty for a task that the user wrote."""
    script: Json = SCRIPTS.get(task["title"], {})
    return script


def simulate_work(seconds: float) -> None:
    time.sleep(seconds / float(os.environ["DEMO_SPEED"]))


def company_path() -> str:
    return f"/companies/{os.environ['PAPERCLIP_COMPANY_ID']}"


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


class ScriptedAgent(Agent):
    def check_out(self, item: Json) -> None:
        if item["assigneeAgentId"] or "offered_to" not in script_of(item):
            super().check_out(item)
            return
        # Each agent waits for the other, or the quicker one would take the task before the other had seen the offer.
        comment(item, "I am free, and going for this one.")
        deadline = time.monotonic() + WAIT_FOR_RIVAL_SEC
        while not rival_has_acted(item) and time.monotonic() < deadline:
            time.sleep(0.1)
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
