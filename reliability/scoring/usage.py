"""What work uses, which is money, tokens and time, and how each amount is written."""

from decimal import Decimal
from typing import Literal

from selfmodel_common.shared.text import counted

Measure = Literal["cost", "tokens", "seconds"]
MEASURES: tuple[Measure, ...] = ("cost", "tokens", "seconds")
NOUNS: dict[Measure, str] = {"cost": "cost", "tokens": "tokens", "seconds": "time"}


def amount_text(measure: Measure, amount: float) -> str:
    if measure == "cost":
        return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${_two_digits(amount)}"
    if measure == "tokens":
        return counted(round(amount), "token")
    if amount >= 120:
        return f"{amount / 60:,.1f} min"
    return f"{amount:.1f} s" if amount >= 1 else f"{_two_digits(amount)} s"


def usage_text(work: object) -> str:
    """Return whichever of the three amounts a sample or an outcome has."""
    return ", ".join(amount_text(each, amount) for each in MEASURES if (amount := getattr(work, each)) is not None)


def _two_digits(amount: float) -> str:
    """Round a small amount to two significant digits, with no exponent."""
    return f"{Decimal(f'{amount:#.2g}'):f}" if amount else "0"
