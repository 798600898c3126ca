"""The text that goes to a pull request, and the comment that comes back from it. Both quote what others wrote."""

import re

from django.conf import settings

from paperclip.delivery.forges.base import Remark
from paperclip.lib.text import code_block, excerpt
from paperclip.secrets.masking import Mask
from tasks.models import TaskBranch
from tasks.queries.links import closing_comment

MAX_TITLE, MAX_BODY = 200, 10_000
MAX_REMARKS, MAX_HEADING, MAX_REMARK = 40, 300, 2000
# The starts of @name, #12, !12, GH-12 and an issue's address.
REFERENCE = re.compile(r"@(?=\w)|(?:[#!]|\bGH-|/issues/|/pulls?/)(?=\d)", re.IGNORECASE)


def inert(text: str) -> str:
    """A squash can copy this text into a commit message, where a block of code would not stop “Fixes #12”."""
    return REFERENCE.sub("\\g<0>\N{WORD JOINER}", text)


def quoted(text: str) -> str:
    return code_block(text.strip())


def title_and_body(branch: TaskBranch, mask: Mask) -> tuple[str, str]:
    task = branch.task
    title = excerpt(inert(" ".join(mask.apply(f"{task.identifier}: {task.title}").split())), MAX_TITLE)
    link = f"This is the work of [{task.identifier}]({settings.PUBLIC_URL}{task.get_absolute_url()}) in Paperclip."
    how = "Reviews and failed checks go back to its author. Comments in this conversation do not."
    said = closing_comment(task.id).first()
    summary = quoted(excerpt(inert(mask.apply(said.body)), MAX_BODY)) if said else ""
    return title, "\n\n".join(filter(None, [link, summary, how]))


def describe_remarks(url: str, remarks: list[Remark], mask: Mask) -> str:
    blocks = []
    for remark in remarks:
        heading = excerpt(" ".join(mask.apply(remark.heading).split()), MAX_HEADING)
        text = excerpt(quoted(mask.apply(remark.text)), MAX_REMARK)
        blocks.append(quoted(f"{heading}:\n{text}" if text else f"{heading}."))
    return "\n\n".join([f"Its pull request needs changes: {url}", *blocks])
