"""Some places' statement lines, brought up to date with their usage records.

Nothing is ever added twice, because nothing is added: a place's days are priced afresh, and only the difference from
what its lines already hold is written. Pricing takes no lock; the write checks that what it rests on still stands.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from operator import itemgetter

from django.db import transaction
from django.utils import timezone

from tenants.budgets import calendar, journal, months, paces, prices, pricing, purses, subtotals
from tenants.budgets.calendar import FOREVER
from tenants.budgets.models import Level, Line, Meter, Place, Treatment, Usage
from tenants.budgets.money import from_cents
from tenants.budgets.pricing import MOST_DAYS, Holders, Key, Record, Terms, numbers
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant, lineage_of

_REWRITTEN = ["tenant_name", "paid_by", "grant_reference", "hours", "amount", "used", "daily"]
_STANDING = ["redo_from", "charged_until", "steady_until", "pace", "charges"]


class Batch:
    """Some places of one meter, priced."""

    def __init__(self, ids: list[int], holders: Holders) -> None:
        # Places are read first: whatever changes after this touches them, so they stay due.
        self.places = Place.objects.in_bulk(ids)
        self.meter = Meter.objects.defer("holders").get(pk=self.places[ids[0]].meter_id)
        self.unclosed, now = months.first_unclosed(counting_closing=False), timezone.now()
        self.today = calendar.day_of(now)
        self.changed: list[Line] = []
        self.emptied: list[int] = []
        self.cents: journal.Charges = Counter()
        self.sums = subtotals.Changes()
        self.running: dict[int, list[Record]] = defaultdict(list)
        self.old_paces = paces.stretches(self.places.values())

        levels = {pk for place in self.places.values() for pk in lineage_of(place.path)}
        held, self.grants = purses.load(levels)
        self.names = dict(Tenant.objects.filter(pk__in=levels).values_list("pk", "name"))
        card = prices.RateCard.of(self.meter.cluster)
        first = {pk: self._first_day(place) for pk, place in self.places.items()}
        stored: dict[int, list[Line]] = defaultdict(list)
        for line in Line.objects.filter(place__in=ids, period__gte=min(first.values()).replace(day=1)):
            stored[line.place_id].append(line)

        measured = {}
        until = max(calendar.second(now), self.meter.seen_until)
        rows = Usage.objects.filter(place__in=ids, ends__gte=calendar.start_of(min(first.values())))
        fields = rows.order_by("place").values_list("place", "node", "guest", "size", "starts", "ends")
        for pk, records in groupby(fields.iterator(5000), itemgetter(0)):
            terms = Terms(lineage_of(self.places[pk].path), calendar.start_of(first[pk]), until, card, held, holders)
            measured[pk] = terms.measure(self._so_far(records))
        seen = self.meter.seen_until
        midnight = calendar.start_of(calendar.day_of(seen) + calendar.DAY)
        # A meter that was blind until a month was closed has late data to come, which no pace can stand for.
        is_late = calendar.day_of(seen) < months.first_unclosed()
        for pk, place in self.places.items():
            so_far = self._compare(place, first[pk], measured.get(pk, {}), stored[pk])
            place.charged_until = place.steady_until = seen if pk in self.running else None
            place.pace = None
            if pk in self.running and not is_late:
                terms = Terms(lineage_of(place.path), seen, midnight, card, held, holders)
                each_second = {key: sum(used) for key, used in terms.measure(self.running[pk]).items()}
                place.steady_until, place.pace = (
                    terms.steady_until(self.running[pk]),
                    paces.pace_of(each_second, so_far),
                )

    def _first_day(self, place: Place) -> date:
        marks = [at for at in (place.redo_from, place.charged_until, self.meter.seen_until) if at is not None]
        return calendar.day_of(max(place.since, min(marks)))

    def _so_far(self, records: Iterator[tuple[int, str, bool, str, int, int]]) -> Iterator[Record]:
        for place, node, guest, size, starts, ends in records:
            if ends == FOREVER:  # its next second sets the pace
                self.running[place].append((node, guest, size, starts, self.meter.seen_until + 1))
            yield node, guest, size, starts, self.meter.seen_until if ends == FOREVER else ends

    def _month_for(self, period: date) -> date:
        return period if period >= self.unclosed else self.today.replace(day=1)

    def _compare(self, place: Place, first: date, measured: dict[Key, list[int]], stored: list[Line]) -> dict[Key, int]:
        """What other statements already hold of a period is left there, and the rest goes to an unclosed one.

        Gives the use on each of its lines.
        """
        so_far = {}
        writable: dict[Key, dict[int, Line]] = defaultdict(dict)
        wanted = defaultdict(lambda: [0] * MOST_DAYS, measured)
        for line in stored:
            key = Key(line.period, line.resource, line.price, line.funding)
            if line.period < first.replace(day=1):
                continue
            if line.month == self._month_for(line.period):
                writable[key][line.position] = line
            elif line.position == 0:
                wanted[key] = [new - old for new, old in zip(wanted[key], numbers(line.used), strict=True)]
        for key in sorted(wanted.keys() | writable.keys(), key=repr):
            kept = first.day - 1 if key.period <= first else 0
            before = numbers(writable[key][0].used) if writable[key] else [0] * MOST_DAYS
            self._set(place, key, used := before[:kept] + wanted[key][kept:], writable[key])
            so_far[key] = sum(used)
        return so_far

    def _set(self, place: Place, key: Key, used: list[int], stored: dict[int, Line]) -> None:
        month, shares, tenant_id = self._month_for(key.period), pricing.shares_of(key), lineage_of(place.path)[-1]
        text = " ".join(map(str, used))
        for position, (share, daily) in enumerate(zip(shares, pricing.daily_cents(key, used, shares), strict=True)):
            old, grant = stored.get(position), self.grants.get(share.grant or 0)
            name = self.names.get(tenant_id) or (old.tenant_name if old else place.tenant_name)
            payer = (grant.name, grant.reference) if grant else (share.account, "")
            if (
                (old.used, old.tenant_name, old.paid_by, old.grant_reference) == (text, name, *payer)
                if old
                else not any(used)
            ):
                continue
            if share.grant:
                self._book(share.grant, key.period, month, daily, numbers(old.daily) if old else [0] * MOST_DAYS)
            if old:
                self.sums.count(old, -1)
            if old and not any(used):
                self.emptied.append(old.pk)
                continue
            treatment = pricing.treatment_of(key, share)
            line = old or Line(
                month=month,
                place=place,
                cluster=self.meter.cluster,
                namespace=place.namespace,
                path=place.path,
                tenant_id=tenant_id,
                position=position,
                treatment=treatment,
                grant_id=share.grant,
                percent=from_cents(share.weight),
                **key._asdict(),
            )
            line.paid_by, line.grant_reference = payer
            line.amount = None if treatment == Treatment.UNPRICED else from_cents(sum(daily))
            line.hours = sum(used) / prices.per_hour(key.resource)
            line.tenant_name, line.used, line.daily = name, text, " ".join(map(str, daily))
            self.changed.append(line)
            self.sums.count(line, 1)

    def _book(self, grant: int, period: date, month: date, daily: list[int], before: list[int]) -> None:
        if period != month:
            self.cents[grant, self.today, f"Late data for {period:%B %Y}, which is closed"] += sum(daily) - sum(before)
            return
        for index, (new, old) in enumerate(zip(daily, before, strict=True)):
            if new != old:
                self.cents[grant, period.replace(day=index + 1), ""] += new - old

    @transaction.atomic
    def write(self) -> bool:
        """False, with nothing written, if someone else has charged these places or closed a month meanwhile."""
        lock_tree()
        present = list(Place.objects.filter(pk__in=self.places).values_list("pk", "charges", "touches", "redo_from"))
        overtaken = any(charges != self.places[pk].charges for pk, charges, _, _ in present)
        if overtaken or self.unclosed != months.first_unclosed(counting_closing=False):
            return False
        Line.objects.filter(pk__in=self.emptied).delete()
        Line.objects.bulk_create(self.changed, update_conflicts=True, unique_fields=["pk"], update_fields=_REWRITTEN)
        self.sums.store()
        places = self.places.values()
        new = [place for place in places if not place.charges]
        Level.objects.bulk_create(Level(tenant_id=pk, place=place) for place in new for pk in lineage_of(place.path))
        for pk, _, touches, redo_from in present:
            self.places[pk].charges += 1
            self.places[pk].redo_from = None if touches == self.places[pk].touches else redo_from
        Place.objects.bulk_create(places, update_conflicts=True, unique_fields=["pk"], update_fields=_STANDING)
        booked = paces.booked_until(self.meter.pk)
        self.cents.subtract(paces.cents_between(self.old_paces, 0, booked))
        self.cents.update(paces.cents_between(paces.stretches(places), 0, booked))
        journal.accrue(self.cents, timezone.now())
        return True
