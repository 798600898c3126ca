"""API objects cut down to what a model needs: names in place of ids, and no empty fields."""

import functools
import json
from typing import Any

from paperclip.mcp.session import Refused, Session

Row = dict[str, Any]
PAGE = 1000
AT_GATE = "Paperclip takes it from here once your run ends. Its author is woken if something must be mended."
LISTED_FILES, CHECK_OUTPUT = 100, 1500


def pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: pruned(inner) for key, inner in value.items() if inner}
    return [pruned(inner) for inner in value] if isinstance(value, list) else value


def compact(value: Any) -> str:
    return json.dumps(pruned(value), ensure_ascii=False, separators=(",", ":"))


def pick(row: Row | None, *keys: str) -> Row:
    return {key: row.get(key) for key in keys} if row else {}


class Replies:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.keys: dict[str, str] = {}

    @functools.cached_property
    def me(self) -> Row:
        return pick(self.session.read("agents/me"), "id", "companyId")

    @property
    def company(self) -> str:
        return f"companies/{self.me['companyId']}"

    def key_of(self, agent_id: str | None) -> str | None:
        if agent_id and agent_id not in self.keys:
            self.keys[agent_id] = self.session.read(f"agents/{agent_id}")["urlKey"]
        return agent_id and self.keys[agent_id]

    def roster(self) -> list[Row]:
        agents: list[Row] = self.session.read(f"{self.company}/agents", limit=PAGE)
        self.keys |= {agent["id"]: agent["urlKey"] for agent in agents}
        return agents

    def agent_id(self, key: str) -> str:
        if key == "me":
            return str(self.me["id"])
        for agent in self.roster():
            if key.casefold() in (agent["id"], agent["urlKey"], agent["name"].casefold()):
                return str(agent["id"])
        raise Refused("not_found", f"There is no agent “{key}”. list_agents has their keys.")

    def agent(self, agent: Row) -> Row:
        return {
            "key": agent["urlKey"],
            "you": agent["id"] == self.me["id"],
            **pick(agent, "role", "title", "status"),
            "reportsTo": self.key_of(agent["reportsTo"]),
            "capabilities": (agent["capabilities"] or "")[:300],
        }

    def task(self, task: Row) -> Row:
        return {
            "task": task["identifier"],
            **pick(task, "title", "status", "priority", "blockedReason", "branch", "delivery", "closingComment"),
            "assignee": "a person" if task.get("assigneeUserId") else self.key_of(task["assigneeAgentId"]),
        }

    def waiting_on(self, task: Row) -> str | None:
        waiting = task["waitingOn"]
        return waiting and f"{self.key_of(waiting['agentId']) or waiting['type']} ({waiting['reason']})"

    def receipt(self, task: Row) -> Row:
        """Describe the result of a write, which may differ from the request: `done` can become `in_review`."""
        return {
            **pick(self.task(task), "task", "status", "assignee"),
            "waitingOn": self.waiting_on(task),
            "next": AT_GATE if (task["waitingOn"] or {}).get("type") == "system" else None,
            "warnings": [warning["message"] for warning in task.get("warnings", [])],
        }

    def comment(self, comment: Row) -> Row:
        person = "Board" if comment["authorUserId"] else "Paperclip"
        person = "A commenter, who decides nothing" if comment.get("byCommenter") else person
        by = self.key_of(comment["authorAgentId"]) or person
        return {"by": by, "at": comment["createdAt"][:16] + "Z", "body": comment["body"]}

    def changes(self, changes: Row | None, *, is_for_review: bool) -> Row:
        """An author has the code already, and reads of a failed check in a comment."""
        if not (changes and changes["head"]):
            return {}
        check = changes["check"]
        summary = pick(changes, "branch", "target", "uncommitted", "landedCommit", "checkWaived", "pullRequestUrl")
        if not is_for_review:
            return summary | {"check": check and check["status"]}
        files = [f"{file['path']} +{file['added']} -{file['removed']}" for file in changes["files"][:LISTED_FILES]]
        return summary | {
            "check": check and {"status": check["status"], "output": (check["output"] or "")[-CHECK_OUTPUT:]},
            "files": files,
            "moreFiles": changes["fileCount"] - len(files),
            "diff": changes["diff"],
        }

    def context(self, context: Row) -> Row:
        task, last_run = context["issue"], context["lastRun"]
        went_wrong = last_run and (last_run["status"] != "succeeded" or last_run["silent"])
        return {
            **self.task(task),
            **pick(task, "description"),
            "waitingOn": self.waiting_on(task),
            "goal": pick(context["goal"], "title", "description"),
            "widerGoals": [goal["title"] for goal in context["goalAncestors"]],
            "project": pick(context["project"], "name", "description"),
            "parents": [self.task(parent) for parent in context["ancestors"]],
            "subtasks": [self.task(subtask) for subtask in task["children"]],
            "blockedBy": [self.task(blocker) for blocker in task["blockedBy"]],
            "changes": self.changes(context["changes"], is_for_review=task["delivery"] == "review"),
            "earlierComments": context["commentCursor"]["totalComments"] - len(context["comments"]),
            "comments": [self.comment(comment) for comment in context["comments"]],
            "yourLastRun": went_wrong and pick(last_run, "status", "error", "silent"),
            "moves": context["moves"],
        }
