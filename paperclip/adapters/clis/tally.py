"""Stores a run's conversation, and works out how much of the usage that a CLI reports belongs to this run."""

import logging
import re
from collections import Counter, defaultdict

from django.db import DatabaseError
from django.utils import timezone

from agents.models import Activity
from paperclip.adapters.models import Conversation
from paperclip.adapters.run_context import RunContext
from paperclip.adapters.run_plan import RunPlan, is_offer
from paperclip.costs.usage import TOKEN_KINDS, Usage
from paperclip.lib.db.connections import release_connection
from paperclip.lib.money import MICROS_PER_DOLLAR
from paperclip.lib.text import digest

logger = logging.getLogger(__name__)

CHARACTERS_PER_TOKEN = 4
Tokens = Counter[str]


def tokens(*, fresh: int = 0, cached: int = 0, cache_write: int = 0, output: int = 0) -> Tokens:
    counts = (fresh, cached, cache_write, output)
    if not all(isinstance(count, int) and count < 10**12 for count in counts):
        raise ValueError("These are not token counts.")
    return +Counter(dict(zip(TOKEN_KINDS, counts, strict=True)))


def micros(dollars: float) -> int:
    if not 0 <= dollars < 10**9:
        raise ValueError("This is not a cost.")
    return round(dollars * MICROS_PER_DOLLAR)


def model_name(reported: str) -> str:
    return "".join(filter(str.isprintable, reported[:200])) or "unknown"


class Tally:
    """Books usage after each request, so that the usage of a killed run is not lost.

    The conversation stores the sum so far. When a CLI reports its own running total, only the part above that sum is
    added.
    """

    def __init__(self, context: RunContext, plan: RunPlan, account: str, provider: str) -> None:
        self.context, self.plan, self.provider = context, plan, provider
        self.covered = False
        self.used: dict[str, Tokens] = defaultdict(Counter)
        self.cost_micros: int | None = None
        key = {"agent": context.agent, "task_id": plan.task_id}
        self.conversation = Conversation.objects.filter(**key).first() or Conversation(**key)
        self.opening_cost: int | None = self.conversation.booked.get("cost")
        if self.conversation.setting != (setting := digest(account, str(plan.cwd))):
            self.conversation.setting = setting
            self.start_new_conversation()

    @property
    def session_id(self) -> str:
        return self.conversation.session_id

    @property
    def conversation_tokens(self) -> int:
        return self.conversation.characters // CHARACTERS_PER_TOKEN

    @property
    def booked(self) -> Tokens:
        return Counter(self.conversation.booked.get("tokens", {}))

    def start_new_conversation(self) -> None:
        self.conversation.session_id, self.conversation.characters = "", 0
        self.conversation.booked = {"tokens": {}, "cost": 0}
        self.opening_cost = None if self.used else 0
        if self.conversation.pk:
            self.save()

    def join(self, session_id: str) -> None:
        """Record the CLI's session id. It is saved at once, because the CLI may be killed before it reports again."""
        if not re.fullmatch(r"\w[\w.-]{0,199}", session_id, re.ASCII):
            raise ValueError("This is not a session id.")
        if session_id != self.session_id:
            if self.session_id:
                self.start_new_conversation()  # the CLI did not resume what it was asked to
            self.conversation.session_id = session_id
            self.save()

    def add(self, model: str, used: Tokens, cost_micros: int | None = None) -> None:
        """Add usage that has not been counted before."""
        if used:
            is_priced = cost_micros is not None and (not self.used or self.cost_micros is not None)
            self.cost_micros = (self.cost_micros or 0) + (cost_micros or 0) if is_priced else None
            self.used[model_name(model)] += used
            self.book(self.booked + used, None)

    def reconcile(self, model: str, total: Tokens, cost_micros: int | None = None) -> None:
        """Add whatever is still unbooked in the CLI's totals for the whole conversation, earlier runs included.

        Totals are compared over all models together, since a request and a total may name one model differently.
        """
        if not total:
            return
        if unseen := total - self.booked:
            self.used[model_name(model)] += unseen
        # After a killed run the CLI's cost cannot be split between the runs, so list prices are used instead.
        self.cost_micros = None
        if cost_micros is not None and self.opening_cost is not None and total >= self.booked:
            self.cost_micros = cost_micros - self.opening_cost if cost_micros >= self.opening_cost else None
        self.book(total, cost_micros)

    def book(self, total: Tokens, cost_micros: int | None) -> None:
        # In this order a crash between the two can lose one request, but cannot charge it twice.
        self.conversation.booked = {"tokens": dict(total), "cost": cost_micros}
        self.save()
        self.report()

    def report(self) -> None:
        cost = self.cost_micros if len(self.used) == 1 else None
        for model, used in self.used.items():
            self.context.report(
                Usage(provider=self.provider, model=model, cost_micros=cost, covered=self.covered, **used)
            )

    def save(self) -> None:
        self.conversation.used_at = timezone.now()
        try:
            self.conversation.save()
        except DatabaseError as error:  # the next save brings it up to date
            logger.warning("Could not save the conversation of run %s: %s", self.context.run.id, error)
        finally:
            release_connection()

    def close(self) -> None:
        """Save the conversation.

        If the run lost an offered task and took another, the conversation moves to that task.
        """
        if not self.session_id:
            return
        if self.plan.inbox and is_offer(self.plan.inbox[0]):
            taken = Activity.objects.filter(run=self.context.run, action="issue.checked_out").order_by("id").first()
            if taken and taken.entity_id != self.plan.task_id:
                Conversation.objects.filter(agent=self.context.agent, task_id=taken.entity_id).delete()
                self.conversation.task_id = taken.entity_id
        self.save()
