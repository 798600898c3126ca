"""Converts and formats money, which is stored in micros (millionths of a dollar)."""

from decimal import ROUND_HALF_UP, Decimal

MICROS_PER_DOLLAR = 1_000_000
MICROS_PER_CENT = 10_000


def cents(micros: int) -> int:
    return (micros + MICROS_PER_CENT // 2) // MICROS_PER_CENT


def dollars(micros: int) -> str:
    """Format an amount. One below a cent keeps all its digits, so that it is not shown as zero."""
    amount = Decimal(micros) / MICROS_PER_DOLLAR
    rounded = amount.quantize(Decimal("0.01"), ROUND_HALF_UP)  # The API rounds cents in the same way.
    return f"${amount:f}" if 0 < micros < 10_000 else f"${rounded:,}"


def in_dollars(micros: int) -> Decimal | None:
    return round(Decimal(micros) / MICROS_PER_DOLLAR, 2) if micros else None


def in_micros(dollars: Decimal | None) -> int:
    return int((dollars or 0) * MICROS_PER_DOLLAR)
