"""Writing to a locked task's thread."""

import itertools
import re
import uuid

from django.db.models import Q

from agents.actor import SYSTEM, Actor
from agents.models import Agent, AgentStatus
from agents.services.wakes import wake
from paperclip.lib.db.writing import insert
from paperclip.lib.text import as_uuid, slug
from tasks.events import COMMENTED, queue_event
from tasks.models import Comment, Mention, Task, including
from tasks.queries.search import words_of
from tasks.rules.lifecycle import record_task_activity

MAX_MENTIONS = 50
# Every repeat is bounded, so matching is linear whatever the text.
MENTION = re.compile(
    r"\[[^\[\]\n]{0,200}\]\(agent://(?P<id>[0-9a-fA-F-]{36})"
    r"|(?<![\w@./-])@(?P<name>\w[\w-]{0,99}(?: \w[\w-]{0,99}){0,3})"
)


def add_comment(task: Task, actor: Actor, body: str, *, by_commenter: bool = False) -> Comment:
    task.comment_count += 1
    comment = Comment(
        **actor.authorship,
        company_id=task.company_id,
        task_id=task.id,
        number=task.comment_count,
        body=body,
        by_commenter=by_commenter,
        words=words_of(body),
    )
    insert(comment)
    queue_event(COMMENTED, task, actor, comment)
    return comment


def add_system_comment(task: Task, body: str) -> Comment:
    """Add a comment from the system. It mentions nobody, and never counts as new context."""
    comment = add_comment(task, SYSTEM, body)
    record_task_activity(task, SYSTEM, "comment_added", comment)
    return comment


def deliver_mentions(task: Task, actor: Actor, comment: Comment) -> list[Agent]:
    """Ask the mentioned agents to reply, and return them.

    An agent's mentions are ignored while a breaker is tripped.
    """
    if actor.agent and task.breaker:
        return []
    agents = [agent for agent in mentioned_agents(task.company_id, comment.body) if agent.id != actor.agent_id]
    for agent in agents:
        ask_to_reply(task, agent, actor, comment)
    return agents


def ask_to_reply(task: Task, agent: Agent, actor: Actor, comment: Comment) -> None:
    Mention.objects.get_or_create(task=task, agent=agent, comment=comment)
    task.participant_ids = including(task.participant_ids, agent.id)
    wake(agent, "issue_comment_mentioned", by=actor, task_id=task.id, comment_id=comment.id)


def own_latest_comment(task: Task, actor: Actor) -> Comment | None:
    """Return the task's latest comment, if this run wrote it after any checkout."""
    latest = task.comments.filter(number=task.comment_count, run=actor.run, agent=actor.agent).first()
    return latest if latest and not (task.checked_out_at and latest.created_at < task.checked_out_at) else None


def without_code(text: str) -> str:
    """Remove code from the text, because `@name` in code is a decorator or a package."""
    outside_blocks = "\n".join(text.split("```")[::2])
    return "\n".join(re.sub(r"`[^`]*`", "`", line) for line in outside_blocks.split("\n"))


def spellings(name: str) -> list[str]:
    """Return the URL keys that “@Data Lead please” might mean, longest first."""
    words = name.split()
    return [slug(" ".join(words[:count])) for count in range(len(words), 0, -1)]


def mentioned_agents(company_id: uuid.UUID, text: str) -> list[Agent]:
    if "@" not in text and "agent://" not in text:
        return []
    matches = list(itertools.islice(MENTION.finditer(without_code(text)), MAX_MENTIONS))
    ids = {as_uuid(match["id"]) for match in matches if match["id"]} - {None}
    names = [spellings(match["name"]) for match in matches if match["name"]]
    employed = Agent.objects.filter(company_id=company_id).exclude(status=AgentStatus.TERMINATED)
    found = {
        agent.url_key: agent for agent in employed.filter(Q(id__in=ids) | Q(url_key__in={*itertools.chain(*names)}))
    }
    keys = {next((key for key in options if key in found), None) for options in names}
    return [agent for key, agent in found.items() if key in keys or agent.id in ids]
