"""Finding the agents that a comment mentions, as `[@Name](agent://id)` or as a plain `@name`."""

import itertools
import re
import uuid

from django.db.models import Q

from agents.directory import as_uuid
from agents.models import Agent, AgentStatus
from agents.text import slug

MOST_MENTIONS = 50
# Every repeat is bounded, so matching is linear whatever the text.
MENTION = re.compile(
    r"\[[^\[\]\n]{0,200}\]\(agent://(?P<id>[0-9a-fA-F-]{36})"
    r"|(?<![\w@./-])@(?P<name>\w[\w-]{0,99}(?: \w[\w-]{0,99}){0,3})"
)


def prose(text: str) -> str:
    """The text without its code, where `@name` is a decorator or a package."""
    outside_blocks = "\n".join(text.split("```")[::2])
    return "\n".join(re.sub(r"`[^`]*`", "`", line) for line in outside_blocks.split("\n"))


def spellings(name: str) -> list[str]:
    """URL keys that “@Data Lead please” might mean, longest first."""
    words = name.split()
    return [slug(" ".join(words[:count])) for count in range(len(words), 0, -1)]


def mentioned_agents(company_id: uuid.UUID, text: str) -> list[Agent]:
    if "@" not in text and "agent://" not in text:
        return []
    matches = list(itertools.islice(MENTION.finditer(prose(text)), MOST_MENTIONS))
    ids = {as_uuid(match["id"]) for match in matches if match["id"]} - {None}
    names = [spellings(match["name"]) for match in matches if match["name"]]
    employed = Agent.objects.filter(company_id=company_id).exclude(status=AgentStatus.TERMINATED)
    found = {
        agent.url_key: agent for agent in employed.filter(Q(id__in=ids) | Q(url_key__in={*itertools.chain(*names)}))
    }
    keys = {next((key for key in options if key in found), None) for options in names}
    return [agent for key, agent in found.items() if key in keys or agent.id in ids]
