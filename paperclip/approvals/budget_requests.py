"""What approving a request for a budget does. The decision and the words that announce it share one rule."""

from agents.models import Agent
from goals.queries import Scope
from paperclip.approvals.models import Approval
from paperclip.lib.money import MICROS_PER_CENT, dollars


def requested_micros(approval: Approval) -> int:
    return int(approval.payload["amount"]) * MICROS_PER_CENT


def is_already_met(approval: Approval, scope: Scope) -> bool:
    """A request can wait while the Board raises the limit in another way, and approving must not undo that."""
    return scope.budget_monthly_micros >= requested_micros(approval)


def budget_effect(approval: Approval, scope: Scope) -> str:
    """Say what approving would do to the budget as it is now."""
    asked, limit, spent = requested_micros(approval), scope.budget_monthly_micros, scope.month_micros
    if is_already_met(approval, scope):
        change = f"Approving changes nothing: the limit of {scope} is already {dollars(limit)}, and it stays so."
    elif limit:
        change = f"Approving raises the limit of {scope} from {dollars(limit)} to {dollars(asked)} a month."
    else:
        change = f"{scope} has no limit on money now. Approving limits it to {dollars(asked)} a month."
    sentences = [change, f"It has spent {dollars(spent)} this month."]
    stopped = "be paused" if isinstance(scope, Agent) else "start no more work"
    if spent >= max(asked, limit):
        sentences.append(f"That uses up the limit, so it will {stopped}.")
    elif scope.is_out_of_tokens:
        sentences.append(f"It has used up its tokens, so it will still {stopped}.")
    return " ".join(sentences)
