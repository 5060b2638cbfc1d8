"""Quantities as text and as integers: millicores, bytes or a count."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from tenants.org.errors import BadInput
from tenants.quota.resources import Unit, unit_of

# 4 PiB. Lua's numbers are exact to 2^53, which leaves room to add a request to a limit.
LARGEST = 2**52

_BINARY = {f"{letter}i": 1024 ** (power + 1) for power, letter in enumerate("KMGTPE")}
_DECIMAL = {letter: 1000 ** (power + 1) for power, letter in enumerate("kMGTPE")}
_FACTORS: dict[str, Fraction | int] = {
    **_BINARY,
    **_DECIMAL,
    **{letter: Fraction(1, 1000 ** (power + 1)) for power, letter in enumerate("mun")},
    "": 1,
}
_QUANTITY = re.compile(r"\+?(\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d+))? ?([A-Za-z]*)", re.ASCII)
_EXAMPLES = {Unit.MILLICORES: "4, 0.5 or 500m", Unit.BYTES: "16Gi or 512Mi", Unit.COUNT: "0, 4 or 100"}


def _value(digits: str, exponent: str | None, suffix: str) -> Fraction:
    # An exponent beyond these is out of range either way, and must not be raised to.
    return Fraction(Decimal(digits)) * Fraction(10) ** max(-80, min(80, int(exponent or 0))) * _FACTORS[suffix]


@lru_cache(maxsize=4096)
def thousandths(quantity: str) -> int:
    """A quantity that an API server has already accepted, rounded up as it does."""
    match = _QUANTITY.fullmatch(quantity)
    if match is None:
        raise ValueError(f"not a quantity: {quantity[:40]!r}")
    return math.ceil(_value(*match.groups()) * 1000)


def parse(resource: str, typed: object) -> int:
    """A quantity as a person gave it. What is likelier a slip than meant is refused, with a hint."""
    unit = unit_of(resource)
    text = str(typed).strip()

    def refuse(hint: str) -> BadInput:
        return BadInput(f"{text[:40]!r} {hint}", field=resource)

    if text.startswith("-"):
        raise refuse("is negative. Use 0 for none, or leave the limit unset.")
    if len(text) > 40 or not (match := _QUANTITY.fullmatch(text)):
        raise refuse(f"is not a quantity. Write it like {_EXAMPLES[unit]}.")
    digits, exponent, suffix = match.groups()
    if unit is Unit.BYTES:
        if (binary := suffix.capitalize().removesuffix("b")) in _BINARY:
            suffix = binary
        elif suffix not in (*_DECIMAL, "") and (letter := suffix[0].upper()) in "KMGTP":
            raise refuse(f"is ambiguous. Write {digits}{letter}i for powers of 1024, as memory is sold.")
    if suffix not in _FACTORS or (unit is not Unit.BYTES and suffix in _BINARY):
        raise refuse(f"has a unit that does not fit. Write it like {_EXAMPLES[unit]}.")
    if unit is Unit.MILLICORES and suffix == "M":
        raise refuse(f"is {digits} million cores. Did you mean {digits}m, in thousandths of a core?")
    value = _value(digits, exponent, suffix) * (1000 if unit is Unit.MILLICORES else 1)
    if value > LARGEST:
        raise refuse("is too large. Leave the limit unset for no limit.")
    if unit is Unit.BYTES:
        if 0 < value < _BINARY["Mi"]:
            raise refuse(f"is less than 1Mi. Did you mean {digits}Mi or {digits}Gi?")
    elif value.denominator != 1:
        raise refuse("is finer than 1m, a thousandth of a core." if unit is Unit.MILLICORES else "is not whole.")
    return math.ceil(value)


@lru_cache(maxsize=4096)
def canonical(resource: str, amount: int) -> str:
    """As Kubernetes writes it, exactly: 1500m, 1536Mi, 129M."""
    unit = unit_of(resource)
    if unit is Unit.MILLICORES:
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if unit is Unit.COUNT or amount == 0:
        return str(amount)
    spellings = [f"{amount // size}{suffix}" for suffix, size in (_BINARY | _DECIMAL).items() if amount % size == 0]
    return min([*spellings, str(amount)], key=len)


def canonical_or_none(resource: str, amount: int | None) -> str | None:
    return None if amount is None else canonical(resource, amount)


def readable(resource: str, amount: int) -> str:
    """For sentences and pages: 1.5, 1.5 GiB. Bytes are rounded to two places."""
    unit = unit_of(resource)
    if unit is Unit.MILLICORES:
        return f"{Decimal(amount) / 1000:f}"
    if unit is Unit.COUNT or amount == 0:
        return str(amount)
    suffix, size = max(((s, f) for s, f in _BINARY.items() if f <= amount), key=lambda pair: pair[1], default=("", 1))
    return f"{amount / size:.2f}".rstrip("0").rstrip(".") + f" {suffix}B"
