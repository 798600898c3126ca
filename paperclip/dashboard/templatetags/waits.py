from django import template
from django.template import Context

from paperclip.dashboard.templatetags.display import plain
from paperclip.dashboard.waits import Reason, Wait
from tasks.models import Task

register = template.Library()


@register.simple_tag(takes_context=True)
def wait_of(context: Context, task: Task) -> Wait | None:
    wait: Wait | None = context["viewer"].waits.of(task)
    return wait


@register.filter
def as_line(reason: Reason) -> str:
    return plain(reason.text) if reason.is_markdown else reason.text
