from decimal import ROUND_HALF_UP, Decimal

MICROS_PER_DOLLAR = 1_000_000
MICROS_PER_CENT = 10_000


def cents(micros: int) -> int:
    return (micros + MICROS_PER_CENT // 2) // MICROS_PER_CENT


def dollars(micros: int) -> str:
    """Small amounts keep their digits, so that they do not read as nothing."""
    amount = Decimal(micros) / MICROS_PER_DOLLAR
    rounded = amount.quantize(Decimal("0.01"), ROUND_HALF_UP)  # as the API's cents are
    return f"${amount:f}" if 0 < micros < 10_000 else f"${rounded:,}"


def in_dollars(micros: int) -> Decimal | None:
    return round(Decimal(micros) / MICROS_PER_DOLLAR, 2) if micros else None


def in_micros(dollars: Decimal | None) -> int:
    return int((dollars or 0) * MICROS_PER_DOLLAR)
