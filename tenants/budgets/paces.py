"""Charging grants for what runs steadily, without reading its records or rewriting its lines.

While nothing changes in a place, each of its lines grows by the same fraction of a cent every second. So what the lines
would hold at a later second is known to the cent, and the journal can run ahead of them. At every commit, a grant has
been charged its lines, plus what the paces add up to by their meter's `booked_until`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from math import gcd
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from tenants.budgets import calendar, journal, prices, pricing
from tenants.budgets.journal import Charges
from tenants.budgets.models import Meter, Place
from tenants.budgets.money import apportion, half_up
from tenants.budgets.pricing import Key
from tenants.org.locks import lock_tree


class Pace(NamedTuple):
    grants: Sequence[int | None]  # for each share of the place's funding
    weights: Sequence[int]
    lines: Sequence[Sequence[int]]  # the cents so far, and those of a second, over a common denominator


Stretch = tuple[int, int, Pace]  # from when and until when it holds, within one day


def pace_of(each_second: Mapping[Key, int], so_far: Mapping[Key, int]) -> Pace | None:
    """From the use on one place's lines. None if no grant pays for any of it."""
    paid = [key for key in each_second if key.price]
    shares = pricing.shares_of(paid[0]) if paid else []
    if not any(share.grant for share in shares):
        return None
    lines = []
    for key in paid:
        assert key.price
        numerator, denominator = prices.tariff(key.resource, key.price)
        exact = so_far.get(key, 0) * numerator, each_second[key] * numerator, denominator
        lines.append([number // gcd(*exact) for number in exact])
    return Pace([share.grant for share in shares], [share.weight for share in shares], lines)


def stretches(places: Iterable[Place]) -> list[Stretch]:
    return [(place.charged_until or 0, place.steady_until or 0, place.pace) for place in places if place.pace]


def cents_between(steady: Iterable[Stretch], starts: int, ends: int) -> Charges:
    """What the lines gain from the one second to the other, rounded and shared out as lines are."""
    found: Charges = Counter()
    day_of = cache(calendar.day_of)
    for since, until, (grants, weights, lines) in steady:
        first, last = min(until, max(since, starts)) - since, min(until, max(since, ends)) - since
        for so_far, each_second, denominator in lines:
            before = half_up(so_far + each_second * first, denominator)
            if (after := half_up(so_far + each_second * last, denominator)) != before:
                for grant, new, old in zip(grants, apportion(after, weights), apportion(before, weights), strict=True):
                    if grant:
                        found[grant, day_of(since), ""] += new - old
    return found


def booked_until(meter_id: int) -> int:
    return Meter.objects.values_list("booked_until", flat=True).get(pk=meter_id)


@transaction.atomic
def book(meter_id: int, until: int) -> None:
    """Bring balances up to that second. Places that have changed before it must have been priced again."""
    lock_tree()
    steady = Place.objects.filter(meter=meter_id, pace__isnull=False)
    rows = steady.values_list("charged_until", "steady_until", "pace")
    journal.accrue(cents_between(rows, booked_until(meter_id), until), timezone.now())  # type: ignore[arg-type]
    Meter.objects.filter(pk=meter_id).update(booked_until=until)
