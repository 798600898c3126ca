from django import template

from agents.models import Run
from paperclip.costs.queries import Total
from paperclip.lib.money import dollars

register = template.Library()
register.filter("dollars", dollars)


@register.filter
def is_reported(total: Total) -> bool:
    return total != Total()


@register.filter
def spent(total: Total) -> str:
    """Format a total. If nothing was reported, say so, because that does not mean that the work was free."""
    return str(total) if is_reported(total) else "Nothing reported"


@register.filter
def booked(run: Run) -> str:
    return str(Total.of(run.usage)) if run.usage else ""
