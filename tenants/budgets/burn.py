"""How fast grants are being spent, and when they would run out."""

from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Min, Sum

from tenants.budgets import calendar
from tenants.budgets.models import Entry, Grant, Kind
from tenants.budgets.money import ZERO

RECENT_DAYS = 30
COSTS = (Kind.USAGE, Kind.PURCHASE, Kind.LEASE, Kind.CORRECTION)


class Forecast(NamedTuple):
    per_day: Decimal = ZERO
    days_left: int | None = None  # at that pace, whatever its end date
    runs_out_on: date | None = None


def forecasts(grants: Collection[Grant], now: datetime) -> dict[int, Forecast]:
    """From metered use in the last 30 days, or since its first day of use. Purchases and leases are not a pace."""
    today, found = calendar.day_of(now), {grant.pk: Forecast() for grant in grants}
    paying = {grant.pk: grant for grant in grants if grant.state_on(today) == "active"}
    recent = Entry.objects.filter(grant__in=paying, kind=Kind.USAGE, day__gte=today - RECENT_DAYS * calendar.DAY)
    for pk, total, first in recent.values_list("grant").annotate(Sum("amount"), Min("day")):
        grant = paying[pk]
        # One that has been there all along, and idle for a part of that time, is averaged over all of it.
        existed = max(calendar.day_of(grant.created_at), grant.starts_on, today - RECENT_DAYS * calendar.DAY)
        elapsed = now.astimezone(calendar.zone()).replace(tzinfo=None) - datetime.fromisoformat(
            f"{min(first, existed)}"
        )
        if (per_day := -total * 86400 / max(3600, int(elapsed.total_seconds()))) > 0:
            left = int(grant.available / per_day)
            ends = today + left * calendar.DAY if left <= (calendar.LATEST - today).days else None
            found[pk] = Forecast(round(per_day, 2), left, ends)
    return found


class Point(NamedTuple):
    day: date
    spent: Decimal  # by the end of that day
    even: Decimal  # on a straight line from its start to its end


def curve(grant: Grant, now: datetime) -> list[Point]:
    """A point for each day with a charge, and for today or its last day."""
    by_day = dict(grant.entries.filter(kind__in=COSTS).values_list("day").annotate(Sum("amount")))
    by_day.setdefault(max(grant.starts_on, min(calendar.day_of(now), grant.ends_on)), ZERO)
    length, spent, points = (grant.ends_on - grant.starts_on).days + 1, ZERO, []
    for day, amount in sorted(by_day.items()):
        spent -= amount
        passed = min(length, max(0, (day - grant.starts_on).days + 1))
        points.append(Point(day, spent, round(grant.budget * passed / length, 2)))
    return points
