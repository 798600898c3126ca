"""What happens when a month's total nears or reaches its limit."""

from django.utils import timezone

from agents.actor import SYSTEM
from agents.models import Agent, AgentStatus, PauseReason
from agents.models.budget import this_month
from agents.services.activity import notify_board, record
from goals.queries import Scope
from paperclip.approvals.models import Approval, ApprovalStatus, ApprovalType
from paperclip.approvals.services.approvals import budget_title, open_approval
from paperclip.lib.money import MICROS_PER_CENT, cents, dollars


def enforce_budget(scope: Scope) -> None:
    """Warn at 80% and stop at 100%, each once for a month and a limit. Saves the locked row."""
    used, level = scope.percent_used(), scope.budget_status
    alert = f"{this_month()} {scope.budget_monthly_micros} {scope.budget_monthly_tokens} {level}"
    if level != "ok" and alert != scope.budget_alert:
        scope.budget_alert = alert
        kind, words = (
            ("budget_stop", "has used up its") if scope.is_exhausted else ("budget_warning", f"has used {used}% of its")
        )
        record(SYSTEM, f"{scope._meta.model_name}.{kind}", scope, note=budget_usage_text(scope))
        notify_board(scope, kind, f"{scope} {words} monthly budget", budget_usage_text(scope))
        propose_raise(scope)
    elif scope.budget_alert.endswith("hard_stop") and not scope.is_exhausted:
        scope.budget_alert = ""
        propose_raise(scope)
    if scope.is_exhausted and isinstance(scope, Agent) and scope.can_run:
        note = f"Its monthly budget is used up: {budget_usage_text(scope)}"
        scope.set(
            status=AgentStatus.PAUSED, pause_reason=PauseReason.BUDGET, paused_at=timezone.now(), status_note=note
        )
        record(SYSTEM, "agent.paused", scope, note=note)
    scope.save_changes()


def propose_raise(scope: Scope) -> None:
    """Keep one pending approval while the money is used up. It proposes a budget of twice what has been spent."""
    offers = Approval.objects.filter(subject_id=scope.id, type=ApprovalType.SPENDING, status=ApprovalStatus.PENDING)
    # Skip a locked approval. Whoever is deciding it will next wait for the row that we hold.
    stale = offers.filter(requested_by_agent=None, requested_by_user=None).select_for_update(skip_locked=True)
    Approval.objects.filter(id__in=stale.values("id")).update(status=ApprovalStatus.CANCELLED)
    if scope.budget_monthly_micros and not scope.remaining_micros:
        amount = cents(2 * scope.month_micros)
        payload = {"scopeType": scope._meta.model_name, "scopeId": str(scope.id), "amount": amount}
        title = budget_title(scope, amount * MICROS_PER_CENT)
        open_approval(
            SYSTEM,
            scope.company_id,
            type=ApprovalType.SPENDING,
            title=title,
            payload=payload,
            subject_id=scope.id,
            notify=False,
        )


def budget_usage_text(scope: Scope) -> str:
    money = f"{dollars(scope.month_micros)} of {dollars(scope.budget_monthly_micros)}"
    tokens = f"{scope.month_tokens:,} of {scope.budget_monthly_tokens:,} tokens"
    return (
        " and ".join([money] * bool(scope.budget_monthly_micros) + [tokens] * bool(scope.budget_monthly_tokens)) + "."
    )
