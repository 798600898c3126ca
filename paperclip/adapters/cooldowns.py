"""A rate limit rests every agent on the account until the reset. They then resume one after another."""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from agents.activity import notify_board, record
from agents.actor import SYSTEM, Actor, operation
from agents.db.locking import in_transaction
from agents.models import Agent
from paperclip.adapters.models import CoolDown

FIRST_REST, LONGEST_GUESS = timedelta(seconds=30), timedelta(hours=1)
LONGEST_REST = timedelta(days=7)
WORTH_TELLING = timedelta(minutes=15)
STAGGER = timedelta(seconds=10)


@dataclass(frozen=True)
class Rest:
    until: datetime
    reason: str


def account_of(agent: Agent) -> str:
    # Adapters import admission, which imports this module.
    from paperclip.adapters.registry import ADAPTERS

    adapter = ADAPTERS.get(agent.adapter_type)
    return adapter.account_of(agent) if adapter else ""


def turn_of(agent: Agent, limit: CoolDown) -> datetime:
    if agent.id in limit.waiting_ids:
        return limit.until + STAGGER * limit.waiting_ids.index(agent.id)
    return limit.until


def binding_limits(agent: Agent) -> dict[str, CoolDown]:
    """By fallback model, where "" stands for the usual one."""
    account, now = account_of(agent), timezone.now()
    limits = CoolDown.objects.filter(account=account) if account else []
    return {limit.fallback_model: limit for limit in limits if turn_of(agent, limit) > now}


def fallback_in_use(agent: Agent) -> str:
    """The model that stands in just now, if one does."""
    limits, fallback = binding_limits(agent), agent.adapter_config.get("fallbackModel", "")
    return fallback if "" in limits and fallback not in limits else ""


def limit_to_wait_for(agent: Agent) -> CoolDown | None:
    limits, models = binding_limits(agent), {"", agent.adapter_config.get("fallbackModel", "")}
    if models <= limits.keys():
        return min((limits[model] for model in models), key=lambda limit: turn_of(agent, limit))
    return None


def rest_of(agent: Agent) -> Rest | None:
    """For showing. Admission asks `wait_in_line`."""
    limit = limit_to_wait_for(agent)
    return Rest(turn_of(agent, limit), limit.reason) if limit else None


def wait_in_line(agent: Agent) -> Rest | None:
    """Why the agent must wait, if it must. Being refused gives it its place in the line."""
    limit = limit_to_wait_for(agent)
    if limit and agent.id not in limit.waiting_ids:
        limit = CoolDown.objects.select_for_update().filter(id=limit.id).first()
        if limit:
            limit.waiting_ids = [*limit.waiting_ids, agent.id]
            limit.save(update_fields=["waiting_ids"])
    return Rest(turn_of(agent, limit), limit.reason) if limit else None


@in_transaction
def cool_down(agent: Agent, fallback_model: str, reason: str, reset: datetime | None, *, answered: bool) -> datetime:
    """Rest the agent's account until the reset. Each refusal in a row doubles the shortest rest."""
    now = timezone.now()
    limit, _ = CoolDown.objects.select_for_update().get_or_create(
        account=account_of(agent), fallback_model=fallback_model, defaults={"until": now}
    )
    if limit.until <= now:  # otherwise another run has just met the same limit
        if answered or limit.until < now - LONGEST_GUESS:
            limit.strikes, limit.board_was_told = 0, False
        limit.until = now + min(FIRST_REST * 2 ** min(limit.strikes, 10), LONGEST_GUESS)
        limit.strikes, limit.waiting_ids = limit.strikes + 1, []
    limit.until, limit.reason = max(limit.until, min(reset or now, now + LONGEST_REST)), reason
    note = f"Agents on its provider account rest until {limit.until:%Y-%m-%d %H:%M} UTC. {reason}"
    record(SYSTEM, "agent.rate_limited", agent, note=note)
    if limit.until - now >= WORTH_TELLING and not limit.board_was_told:
        limit.board_was_told = True
        notify_board(agent, "rate_limit", f"{agent} has reached its provider's limit", note)
    limit.save()
    return limit.until


@operation
def end_cool_down(*, actor: Actor, agent_id: uuid.UUID) -> None:
    """For when the Board has raised the limit at the provider."""
    agent = actor.get(Agent, agent_id)
    actor.require_board("end a cool-down")
    if CoolDown.objects.filter(account=account_of(agent)).update(until=timezone.now(), strikes=0):
        record(actor, "agent.cool_down_ended", agent)
