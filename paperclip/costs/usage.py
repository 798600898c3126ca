"""What a model used, and what that cost."""

import functools
from dataclasses import dataclass
from decimal import Decimal

from django.db import models

from paperclip.lib.money import MICROS_PER_DOLLAR

TOKEN_KINDS = ("input_tokens", "cached_input_tokens", "cache_write_tokens", "output_tokens")


class Basis(models.TextChoices):
    BILLED = "billed"  # the agent or its CLI said so
    ESTIMATED = "estimated"  # tokens at list price
    COVERED = "covered", "Covered by a subscription"
    UNKNOWN = "unknown"


# Costs with any other basis do not count as money spent.
SPENT = (Basis.BILLED, Basis.ESTIMATED)


@dataclass(frozen=True, kw_only=True)
class Usage:
    provider: str
    model: str
    input_tokens: int = 0  # without cached ones
    cached_input_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0  # with reasoning
    cost_micros: int | None = None
    covered: bool = False

    @property
    def tokens(self) -> int:
        return sum(getattr(self, kind) for kind in TOKEN_KINDS)

    @property
    def spent_micros(self) -> int:
        return self.priced()[1] or 0

    def priced(self) -> tuple[Basis, int | None]:
        """Return the basis and the amount. The amount is None unless money was spent, because unknown is not zero."""
        if self.covered:
            return Basis.COVERED, None
        if self.cost_micros is not None:
            return Basis.BILLED, self.cost_micros
        if (rates := list_prices(self.provider, self.model)) and self.tokens:
            return Basis.ESTIMATED, round(sum(getattr(self, kind) * rate for kind, rate in rates.items()))
        return Basis.UNKNOWN, None


@functools.lru_cache(maxsize=256)
def list_prices(provider: str, model: str) -> dict[str, Decimal] | None:
    """Return the price in micros of one token of each kind.

    Prices come from a small request, because long-context tiers apply per request and not to a run's total.
    """
    import genai_prices  # It takes 40 MB, so it is imported only when there is something to estimate.

    def rate(**tokens: int) -> Decimal:
        usage = genai_prices.Usage(**tokens)
        return genai_prices.calc_price(usage, model, provider_id=provider).total_price * MICROS_PER_DOLLAR

    try:
        # The library counts cached tokens as part of the input.
        return {
            "input_tokens": rate(input_tokens=1),
            "cached_input_tokens": rate(input_tokens=1, cache_read_tokens=1),
            "cache_write_tokens": rate(input_tokens=1, cache_write_tokens=1),
            "output_tokens": rate(output_tokens=1),
        }
    except LookupError:
        return None
