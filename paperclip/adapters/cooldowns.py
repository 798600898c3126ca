"""After a rate limit, every agent on the provider account waits for the reset. They then resume one at a time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from agents.actor import SYSTEM
from agents.models import Agent
from agents.services.activity import notify_board, record
from paperclip.adapters.models import CoolDown
from paperclip.lib.db.locking import in_transaction

FIRST_COOL_DOWN, LONGEST_BACKOFF = timedelta(seconds=30), timedelta(hours=1)
LONGEST_COOL_DOWN = timedelta(days=7)
NOTIFY_BOARD_FROM = timedelta(minutes=15)
STAGGER = timedelta(seconds=10)


@dataclass(frozen=True)
class CoolDownWait:
    until: datetime
    reason: str


def resumes_at(agent: Agent, limit: CoolDown) -> datetime:
    if agent.id in limit.waiting_ids:
        return limit.until + STAGGER * limit.waiting_ids.index(agent.id)
    return limit.until


def active_limits(agent: Agent, account: str) -> dict[str, CoolDown]:
    """Return the limits that still apply to the agent, by fallback model. The key "" means the usual model."""
    now = timezone.now()
    limits = CoolDown.objects.filter(account=account) if account else []
    return {limit.fallback_model: limit for limit in limits if resumes_at(agent, limit) > now}


def fallback_in_use(agent: Agent, account: str) -> str:
    """Return the fallback model if the usual model is rate-limited and the fallback is not, otherwise ""."""
    limits, fallback = active_limits(agent, account), agent.adapter_config.get("fallbackModel", "")
    return fallback if "" in limits and fallback not in limits else ""


def limit_to_wait_for(agent: Agent, account: str) -> CoolDown | None:
    limits, models = active_limits(agent, account), {"", agent.adapter_config.get("fallbackModel", "")}
    if models <= limits.keys():
        return min((limits[model] for model in models), key=lambda limit: resumes_at(agent, limit))
    return None


def join_cool_down_queue(agent: Agent, account: str) -> CoolDownWait | None:
    """Return how long the agent must wait and why, or None. An agent that must wait is added to the queue."""
    limit = limit_to_wait_for(agent, account)
    if limit and agent.id not in limit.waiting_ids:
        limit = CoolDown.objects.select_for_update().filter(id=limit.id).first()
        if limit:
            limit.waiting_ids = [*limit.waiting_ids, agent.id]
            limit.save(update_fields=["waiting_ids"])
    return CoolDownWait(resumes_at(agent, limit), limit.reason) if limit else None


@in_transaction
def cool_down(
    agent: Agent, account: str, fallback_model: str, reason: str, reset: datetime | None, *, answered: bool
) -> datetime:
    """Block the agent's account until the reset, and return that time.

    Each limit in a row doubles the shortest wait.
    """
    now = timezone.now()
    limit, _ = CoolDown.objects.select_for_update().get_or_create(
        account=account, fallback_model=fallback_model, defaults={"until": now}
    )
    if limit.until <= now:  # otherwise another run has just met the same limit
        if answered or limit.until < now - LONGEST_BACKOFF:
            limit.strikes, limit.board_was_told = 0, False
        limit.until = now + min(FIRST_COOL_DOWN * 2 ** min(limit.strikes, 10), LONGEST_BACKOFF)
        limit.strikes, limit.waiting_ids = limit.strikes + 1, []
    limit.until, limit.reason = max(limit.until, min(reset or now, now + LONGEST_COOL_DOWN)), reason
    note = f"Agents on its provider account rest until {limit.until:%Y-%m-%d %H:%M} UTC. {reason}"
    record(SYSTEM, "agent.rate_limited", agent, note=note)
    if limit.until - now >= NOTIFY_BOARD_FROM and not limit.board_was_told:
        limit.board_was_told = True
        notify_board(agent, "rate_limit", f"{agent} has reached its provider's limit", note)
    limit.save()
    return limit.until
