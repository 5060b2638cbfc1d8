"""Exact money: reading it, rounding it, sharing it out and storing it."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from django.conf import settings
from django.db import models

from tenants.org.errors import BadInput

ZERO = Decimal("0.00")
LARGEST = Decimal(10**12)
PRICE_PLACES = 8
LARGEST_PRICE = Decimal(10**7)


def clean(typed: object, field: str = "amount", *, places: int = 2, largest: Decimal = LARGEST) -> Decimal:
    """Of either sign. Nothing is rounded: a figure with too many places is refused."""
    text = str(typed).strip()
    try:
        amount = Decimal(text if len(text) <= 40 else "")
    except InvalidOperation:
        amount = Decimal("NaN")
    if not amount.is_finite():
        raise BadInput(f"{text[:40]!r} is not a number. Write it like 1200.50, with no separators.", field=field)
    if amount.copy_abs() > largest:
        raise BadInput(f"This can be {largest:,} at most.", field=field)
    if (exact := amount.quantize(Decimal(1).scaleb(-places))) != amount:
        raise BadInput(f"This can have {places} decimal places at most.", field=field)
    return exact + 0  # never a negative zero


def clean_positive(typed: object, field: str = "amount") -> Decimal:
    if (amount := clean(typed, field)) <= 0:
        raise BadInput("This must be more than zero.", field=field)
    return amount


def cents(amount: Decimal) -> int:
    return int(amount.scaleb(2))


def from_cents(number: int) -> Decimal:
    return Decimal(number).scaleb(-2)


def half_up(numerator: int, denominator: int) -> int:
    """Halves go away from zero, so a refund mirrors its charge."""
    rounded = (2 * abs(numerator) + denominator) // (2 * denominator)
    return rounded if numerator >= 0 else -rounded


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Parts that sum to the total. Spare units go to the largest remainders, and among equals to the first."""
    if len(weights) == 1:
        return [total]
    if total < 0:
        return [-part for part in apportion(-total, weights)]
    whole = sum(weights)
    parts = [total * weight // whole for weight in weights]
    by_remainder = sorted(range(len(weights)), key=lambda index: -(total * weights[index] % whole))
    for index in by_remainder[: total - sum(parts)]:
        parts[index] += 1
    return parts


def readable(amount: Decimal) -> str:
    return f"{amount:,.2f} {settings.TENURE_CURRENCY}"


def price_text(price: Decimal) -> str:
    """With two places, or as many more as it has: 1.50, 0.005."""
    return f"{price:.{max(2, -int(price.normalize().as_tuple().exponent))}f}"


class ExactField(models.Field[Any, Any]):
    """A decimal kept as a whole number of its smallest unit. SQLite would keep a DecimalField as a float."""

    def __init__(self, *args: Any, places: int = 2, **options: Any) -> None:
        self.places = places
        super().__init__(*args, **options)

    def deconstruct(self) -> Any:
        name, path, args, options = super().deconstruct()
        return name, path, args, {**options, "places": self.places}

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def get_prep_value(self, value: Any) -> int | None:
        return None if value is None else int(Decimal(value).scaleb(self.places))

    def from_db_value(self, value: int | None, *_: object) -> Decimal | None:
        return None if value is None else Decimal(value).scaleb(-self.places)
