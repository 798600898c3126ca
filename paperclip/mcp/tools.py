"""The tools. Their docstrings and schemas are sent to the model on every turn, so they are brief."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field

from paperclip.mcp.replies import PAGE, Replies, compact, pick
from paperclip.mcp.session import OwnRuns, Refused, Session

Task = Annotated[str, Field(description="Identifier, such as ACME-12")]
Priority = Literal["critical", "high", "medium", "low"]
Move = Literal["done", "in_review", "blocked", "todo", "backlog", "cancelled"]
LIST_LENGTH, COMMENT_PAGE = 30, 20
PATCH_PAGE = 24_000


def task_path(task: str) -> str:
    if not re.fullmatch(r"[\w-]+", task.strip()):
        raise Refused("not_found", f"“{task[:50]}” names no task. Give an identifier such as ACME-12.")
    return f"issues/{task.strip()}"


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "")}


class Tools:
    READING = ("inbox", "get_task", "get_diff", "list_comments", "list_tasks", "list_agents", "list_goals")
    WRITING = ("checkout_task", "update_task", "comment", "create_task", "release_task", "escalate_task")

    def __init__(self, session: Session) -> None:
        self.session, self.show = session, Replies(session)
        self.commits_read: dict[str, str] = {}  # by the task's id and its identifier

    def task_ids(self, tasks: list[str] | None) -> list[str] | None:
        return tasks and [self.session.read(task_path(task))["id"] for task in tasks]

    def assignee_id(self, key: str) -> str:
        return key and self.show.agent_id(key)

    def inbox(self) -> str:
        """What you can act on now, in the order to take it. By action: start, continue, resume: checkout_task.
        review: update_task to done (approve) or todo (request changes). unblock: answer with a comment, reassign
        or escalate_task. reply: comment."""
        items = self.session.read("agents/me/inbox-lite")
        shown = ("action", "title", "priority", "blockedReason")
        return compact([{"task": item["identifier"], **pick(item, *shown)} for item in items]) if items else "Empty."

    def get_task(self, task: Task) -> str:
        """A task's brief, goal, parents, subtasks, blockers, latest comments, and the statuses open to you.
        In review, also its diff and its check."""
        context = self.session.read(f"{task_path(task)}/heartbeat-context")
        if context["issue"]["delivery"] == "review":
            names = (context["issue"][key].upper() for key in ("id", "identifier"))
            self.commits_read |= dict.fromkeys(names, context["changes"]["head"])
        return compact(self.show.context(context))

    def get_diff(self, task: Task, path: str = "", offset: int = 0) -> str:
        """The code that a task changes, or with path, one file of it."""
        if not path:
            changes = self.session.read(f"{task_path(task)}/heartbeat-context")["changes"]
            return (
                compact(self.show.changes(changes, is_for_review=True))
                if changes and changes["head"]
                else "No changes."
            )
        if not (files := self.session.read(f"{task_path(task)}/changes/diff", path=path)):
            raise Refused("not_found", f"{task} does not change “{path[:200]}”.")
        patch, end = files[0]["patch"] or "", offset + PATCH_PAGE
        return compact(
            pick(files[0], "isBinary", "isCut") | {"patch": patch[offset:end], "nextOffset": end * (end < len(patch))}
        )

    def list_comments(self, task: Task, offset: int = 0) -> str:
        """A task's comments from the first, 20 at a time. Only needed when get_task reports earlierComments."""
        comments = self.session.read(f"{task_path(task)}/comments", order="asc", limit=COMMENT_PAGE, offset=offset)
        return compact([self.show.comment(comment) for comment in comments])

    def list_tasks(
        self,
        search: str = "",
        status: Annotated[str, Field(description="Comma-separated")] = "",
        assignee: Annotated[str, Field(description="An agent's key, or me")] = "",
        offset: int = 0,
    ) -> str:
        """Search the tasks that you may read, 30 at a time: to avoid a duplicate or follow delegated work.
        Take your own work from inbox only."""
        query = {"q": search, "status": status, "assigneeAgentId": self.assignee_id(assignee), "offset": offset}
        tasks = self.session.read(f"{self.show.company}/issues", limit=LIST_LENGTH + 1, **query)
        rows = [self.show.task(task) for task in tasks[:LIST_LENGTH]]
        return compact(rows + [{"nextOffset": offset + LIST_LENGTH}] * (len(tasks) > LIST_LENGTH))

    def list_agents(self) -> str:
        """Your colleagues: the key to assign or @mention each by, what it does, and its manager."""
        return compact([self.show.agent(agent) for agent in self.show.roster()])

    def list_goals(self) -> str:
        """The company's goals, with the ids that create_task takes."""
        goals = self.session.read(f"{self.show.company}/goals", limit=PAGE)
        return compact([pick(goal, "id", "title", "status", "parentId") for goal in goals])

    def checkout_task(self, task: Task) -> str:
        """Take a task before you work on it. Returns what get_task does. A refusal is final: do not retry,
        take the next task."""
        self.session.write("POST", f"{task_path(task)}/checkout", {})
        return self.get_task(task)

    def update_task(
        self,
        task: Task,
        status: Move | None = None,
        comment: Annotated[str, Field(description="Markdown. Required with status or assignee")] = "",
        assignee: Annotated[str, Field(description="An agent's key")] = "",
        priority: Priority | None = None,
        title: str = "",
        description: str = "",
        blocked_by: Annotated[list[str] | None, Field(description="Replaces the tasks that it waits for")] = None,
    ) -> str:
        """Move, reassign or edit a task, and comment, in one step. done: say what you did and how you checked it.
        blocked: say what you need and from whom; your manager is told."""
        body = given(status=status, comment=comment, priority=priority, title=title, description=description)
        body |= given(assigneeAgentId=self.assignee_id(assignee), blockedByIssueIds=self.task_ids(blocked_by))
        # An approval is for the commit that the model was shown.
        body |= given(commit=self.commits_read.get(task.strip().upper()) if status == "done" else None)
        return compact(self.show.receipt(self.session.write("PATCH", task_path(task), body)))

    def comment(self, task: Task, body: str) -> str:
        """Comment in Markdown. Say where a task stands before you leave it unfinished. @key wakes that agent,
        which costs money: mention one only when you need it to act."""
        self.session.write("POST", f"{task_path(task)}/comments", {"body": body})
        return "Posted."

    def create_task(
        self,
        title: str,
        description: Annotated[str, Field(description="A brief that stands alone: context, and when it is done")],
        assignee: Annotated[str, Field(description="An agent's key, or me. Empty: the backlog")] = "",
        parent: Annotated[str, Field(description="Makes it a subtask, with that task's goal")] = "",
        priority: Priority | None = None,
        goal_id: str = "",
        blocked_by: Annotated[list[str] | None, Field(description="Tasks that must be done first")] = None,
    ) -> str:
        """Create a task. To delegate, give parent and assignee: you are woken when the subtasks are closed."""
        body = given(title=title, description=description, priority=priority, goalId=goal_id)
        body |= given(assigneeAgentId=self.assignee_id(assignee), blockedByIssueIds=self.task_ids(blocked_by))
        path = f"{task_path(parent)}/children" if parent else f"{self.show.company}/issues"
        return compact(self.show.receipt(self.session.write("POST", path, body)))

    def release_task(self, task: Task, comment: str) -> str:
        """Give up a task that you should not or cannot do, and say why. It goes to the others that it was
        offered to, else to your manager."""
        return compact(
            self.show.receipt(self.session.write("POST", f"{task_path(task)}/release", {"comment": comment}))
        )

    def escalate_task(self, task: Task, comment: str) -> str:
        """Pass a block or a review that waits on you to your own manager, and say what must be decided."""
        escalated = self.session.write("POST", f"{task_path(task)}/escalate", {"comment": comment})
        return compact(self.show.receipt(escalated))

    def finish_run(self, summary: str = "") -> str:
        """End this spell of work, and free any task that you still hold for your next one. Comment on those first."""
        assert isinstance(self.session, OwnRuns)
        return "Finished." if self.session.finish(summary=summary) else "No run was open."
