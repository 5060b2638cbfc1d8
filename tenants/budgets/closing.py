"""A month's way from open, through review, to closed."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Min, QuerySet
from django.utils import timezone

from tenants.budgets import calendar, months, prices, rights, subtotals
from tenants.budgets.models import UNMETERED, Closing, Entry, Gap, Line, Meter, Place
from tenants.budgets.money import ZERO
from tenants.org import audit
from tenants.org.access import Actor
from tenants.org.errors import RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.pushes import wake

SILENT_SECONDS = 120  # a meter that has not reported for this long is blind now
MOST_UNFUNDED = 50  # tenants that a review names, the largest first
STATES = ("open", "review", "closing", "closed")


class Month(NamedTuple):
    first_day: date
    state: str
    closing: Closing | None

    def __str__(self) -> str:
        return f"{self.first_day:%B %Y}"

    @property
    def pk(self) -> int:
        return calendar.month_id(self.first_day)

    @property
    def currency(self) -> str:
        return self.closing.currency if self.closing else settings.TENURE_CURRENCY

    @property
    def time_zone(self) -> str:
        return self.closing.time_zone if self.closing else settings.TENURE_BILLING_TIME_ZONE


def _month(first_day: date, closings: list[Closing], now: datetime) -> Month:
    # Closing a month also closes the empty ones before it.
    if closing := next((closing for closing in closings if closing.month >= first_day), None):
        return Month(first_day, "closed" if closing.closed_at else "closing", closing)
    return Month(first_day, "review" if first_day < calendar.month_of(now) else "open", None)


def month(first_day: date, now: datetime) -> Month:
    return _month(first_day, list(Closing.objects.filter(month__gte=first_day).order_by("month")[:1]), now)


def all_months(now: datetime) -> list[Month]:
    """From this one back to the first with anything on its statement."""
    closings, current = list(Closing.objects.order_by("month")), calendar.month_of(now)
    used = Line.objects.aggregate(first=Min("month"))["first"]
    entered = Entry.objects.filter(kind__in=UNMETERED).aggregate(first=Min("day"))["first"]
    first = min(filter(None, (used, entered, current))).replace(day=1)
    found = []
    while current >= first:
        found.append(_month(current, closings, now))
        current = (current - calendar.DAY).replace(day=1)
    return found


class Blindness(NamedTuple):
    cluster: str
    kind: str
    starts_at: datetime
    ends_at: datetime | None  # None while it lasts
    lost: int

    @property
    def seconds(self) -> float:
        return ((self.ends_at or timezone.now()) - self.starts_at).total_seconds()


class Unpriced(NamedTuple):
    cluster: str
    resource: str
    hours: float
    unit: str


class Unfunded(NamedTuple):
    tenant: int
    tenant_name: str
    amount: Decimal


@dataclass
class Review:
    """What someone should look at before closing."""

    gaps: list[Blindness]
    unpriced: list[Unpriced]
    unfunded: list[Unfunded]

    def __str__(self) -> str:
        found = {"gaps in metering": self.gaps, "unpriced use": self.unpriced, "unfunded use": self.unfunded}
        return ", ".join(name for name, rows in found.items() if rows)


def review(lines: QuerySet[Line] | None, first_day: date, now: datetime) -> Review:
    """Of these lines of the month, or with None of all."""
    starts, ends = calendar.start_of(first_day), calendar.start_of(calendar.next_month(first_day))
    past = Gap.objects.filter(starts__lt=ends, ends__gte=starts).order_by("starts")
    gaps = [
        Blindness(cluster, kind, calendar.moment(began), calendar.moment(ended), lost)
        for cluster, kind, began, ended, lost in past.values_list(
            "meter__cluster", "meter__kind", "starts", "ends", "lost"
        )
    ]
    silent = Meter.objects.filter(seen_until__lt=min(ends, calendar.second(now) - SILENT_SECONDS)).exclude(reader="")
    gaps += [
        Blindness(cluster, kind, calendar.moment(since), None, 0)
        for cluster, kind, since in silent.values_list("cluster", "kind", "seen_until")
    ]
    unpriced = [
        Unpriced(key.partition(" ")[0], resource, hours, prices.unit(resource))
        for key, resource, _, hours in sorted(subtotals.of(first_day, lines, "unpriced"))
    ]
    unfunded = subtotals.of(first_day, lines, "unfunded", slice(MOST_UNFUNDED))
    return Review(gaps, unpriced, [Unfunded(int(key), name, amount or ZERO) for key, name, amount, _ in unfunded])


@transaction.atomic
def close_month(*, actor: Actor, first_day: date, accept: bool = False) -> Month:
    """A worker prices the month once more, and from then on its statement never changes.

    If the review finds anything, closing takes `accept`.
    """
    lock_tree()
    rights.require_bookkeeper(actor)
    now, name = timezone.now(), f"{first_day:%B %Y}"
    if (state := month(first_day, now).state) != "review":
        raise RuleBroken(f"{name} has not ended yet." if state == "open" else f"{name} is {state} already.")
    unclosed = months.first_unclosed()
    earlier = Line.objects.filter(month__gte=unclosed, month__lt=first_day).aggregate(first=Min("month"))["first"]
    if earlier:
        raise RuleBroken(f"Months close in order: close {earlier:%B %Y} first.")
    if (found := str(review(None, first_day, now))) and not accept:
        raise RuleBroken(f"The review of {name} found {found}. Put that right, or accept it to close.", field="accept")
    closing = Closing.objects.create(
        month=first_day,
        actor=str(actor),
        currency=settings.TENURE_CURRENCY,
        time_zone=settings.TENURE_BILLING_TIME_ZONE,
    )
    audit.record(actor, "month.closed", None, name, new={"accepted": found})
    Place.objects.all().redo(calendar.start_of(first_day))
    transaction.on_commit(lambda: wake("tenure.charge"))
    return Month(first_day, "closing", closing)
