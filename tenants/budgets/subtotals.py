"""Sums of a month's lines. The whole organisation's are kept, so that reading them costs the same at any size."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import CharField, Count, F, Max, Q, QuerySet, Sum, Value
from django.db.models.functions import Cast, Coalesce, Concat

from tenants.budgets import calendar
from tenants.budgets.models import PAID, Line, Subtotal, Treatment
from tenants.budgets.money import ZERO, ExactField, cents, from_cents
from tenants.budgets.pricing import numbers

LATE = "late"  # in place of a day, for corrections to closed months
ACCOUNT = "account:"  # before the name of a fallback account, in place of a grant's id
_ROWS = 1000  # to a statement, which keeps within SQLite's limit on parameters

_TENANT = Cast("tenant_id", CharField())
_PAYER = Coalesce(Cast("grant", CharField()), Concat(Value(ACCOUNT), "paid_by"))
# For each way to sum: which lines, and the key and label of a group. `_groups` says the same of one line.
_GROUPS = {
    "treatment": (Q(), F("treatment"), "treatment"),
    "tenant": (Q(), _TENANT, "tenant_name"),
    "namespace": (Q(), F("namespace"), "namespace"),
    "resource": (Q(), F("resource"), "resource"),
    "grant": (Q(treatment__in=PAID), _PAYER, "paid_by"),
    "unfunded": (Q(treatment=Treatment.UNFUNDED), _TENANT, "tenant_name"),
    "unpriced": (Q(treatment=Treatment.UNPRICED), Concat("cluster", Value(" "), "resource"), "resource"),
}


class Group(NamedTuple):
    key: str
    label: str
    amount: Decimal | None  # None if nothing in it has a rate
    hours: float


def of(month: date, lines: QuerySet[Line] | None, by: str, part: slice = slice(None)) -> list[Group]:
    """Of some of the month's lines, or with None of all. Largest first."""
    rows: QuerySet[Any, Any]
    if lines is None:
        kept = Subtotal.objects.filter(month=month, by=by, lines__gt=0).order_by("-amount", "label", "key")
        rows = kept.values_list("key", "label", "amount", "hours", "priced")
    else:
        which, key, label = _GROUPS[by]
        total = Coalesce(Sum("amount"), 0, output_field=ExactField())
        found = lines.filter(which).values(key=key).annotate(label=Max(label), total=total)
        rows = found.order_by("-total", "label", "key").values_list(
            "key", "label", "total", Sum("hours"), Count("amount")
        )
    return [Group(key, label, amount if priced else None, hours) for key, label, amount, hours, priced in rows[part]]


def by_day(month: date, lines: QuerySet[Line] | None) -> dict[str, Decimal]:
    """The days that cost anything, and `LATE`."""
    if lines is None:
        found = dict(Subtotal.objects.filter(month=month, by="day").values_list("key", "amount"))
    else:
        priced = lines.order_by().exclude(price=None)
        columns = zip(*map(numbers, priced.filter(period=month).values_list("daily", flat=True)), strict=True)
        found = {str(month + index * calendar.DAY): from_cents(sum(column)) for index, column in enumerate(columns)}
        found[LATE] = priced.exclude(period=month).aggregate(total=Sum("amount"))["total"]
    return {key: amount for key, amount in found.items() if amount}


@dataclass(slots=True)
class _Change:
    label: str = ""
    lines: int = 0
    priced: int = 0
    amount: int = 0
    hours: float = 0


def _groups(line: Line) -> Iterator[tuple[str, str, str]]:
    yield "treatment", line.treatment, line.treatment
    yield "tenant", str(line.tenant_id), line.tenant_name
    yield "namespace", line.namespace, line.namespace
    yield "resource", line.resource, line.resource
    if line.treatment in PAID:
        yield "grant", str(line.grant_id or ACCOUNT + line.paid_by), line.paid_by
    if line.treatment == Treatment.UNFUNDED:
        yield "unfunded", str(line.tenant_id), line.tenant_name
    if line.treatment == Treatment.UNPRICED:
        yield "unpriced", f"{line.cluster} {line.resource}", line.resource
    if line.is_late:
        yield "day", LATE, ""


class Changes:
    """What writing some lines does to the sums. A line that changes is taken out as it was, and put in as it is."""

    def __init__(self) -> None:
        self._groups: dict[tuple[date, str, str], _Change] = defaultdict(_Change)
        self._days: dict[date, dict[int, int]] = defaultdict(lambda: defaultdict(int))

    def count(self, line: Line, sign: int) -> None:
        amount = sign * cents(line.amount or ZERO)
        for by, key, label in _groups(line):
            change = self._groups[line.month, by, key]
            change.label = label if sign > 0 else change.label
            change.lines += sign
            change.priced += sign * (line.amount is not None)
            change.amount += amount
            change.hours += sign * line.hours
        if not line.is_late:
            days = self._days[line.month]
            for index, number in enumerate(numbers(line.daily)):
                days[index] += sign * number

    def store(self) -> None:
        """In the transaction that writes the lines. The ORM has no way to add to a row or else make it."""
        rows = [(*group, c.label, c.lines, c.priced, c.amount, c.hours) for group, c in self._groups.items()]
        for month, days in self._days.items():
            rows += [
                (month, "day", str(month + n * calendar.DAY), "", 0, 0, sum_, 0) for n, sum_ in days.items() if sum_
            ]
        with connection.cursor() as cursor:
            for start in range(0, len(rows), _ROWS):
                part = rows[start : start + _ROWS]
                cursor.execute(
                    f"""INSERT INTO {Subtotal._meta.db_table} AS kept
                    (month, "by", "key", label, lines, priced, amount, hours)
                    VALUES {", ".join(["(%s, %s, %s, %s, %s, %s, %s, %s)"] * len(part))}
                    ON CONFLICT (month, "by", "key") DO UPDATE SET
                    label = COALESCE(NULLIF(excluded.label, ''), kept.label), lines = kept.lines + excluded.lines,
                    priced = kept.priced + excluded.priced, amount = kept.amount + excluded.amount,
                    hours = kept.hours + excluded.hours""",
                    [cell for row in part for cell in row],
                )
