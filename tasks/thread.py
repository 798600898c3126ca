"""Writing to a locked task's thread."""

from agents.actor import SYSTEM, Actor
from agents.db.writing import insert
from agents.models import Agent
from agents.wakes import wake
from tasks.events import COMMENTED, announce
from tasks.lifecycle import log
from tasks.mentions import mentioned_agents
from tasks.models import Comment, Mention, Task
from tasks.search import words_of
from tasks.waiting import including


def add_comment(task: Task, actor: Actor, body: str) -> Comment:
    task.comment_count += 1
    comment = Comment(
        **actor.authorship,
        company_id=task.company_id,
        task_id=task.id,
        number=task.comment_count,
        body=body,
        words=words_of(body),
    )
    insert(comment)
    announce(COMMENTED, task, actor, comment)
    return comment


def add_system_comment(task: Task, body: str) -> Comment:
    """System text mentions nobody and is never new context."""
    comment = add_comment(task, SYSTEM, body)
    log(task, SYSTEM, "comment_added", comment)
    return comment


def deliver_mentions(task: Task, actor: Actor, comment: Comment) -> list[Agent]:
    """While a breaker is unanswered, agents' mentions reach nobody."""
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
    """The task's latest comment, if this run wrote it, and after any checkout."""
    latest = task.comments.filter(number=task.comment_count, run=actor.run, agent=actor.agent).first()
    return latest if latest and not (task.checked_out_at and latest.created_at < task.checked_out_at) else None
