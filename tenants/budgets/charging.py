"""Bringing statement lines and balances up to date with the usage records.

Nothing is ever added twice, because nothing is added: a place's days are priced afresh, and only the difference from
what its lines already hold is written. Pricing takes no lock; the write checks that what it rests on still stands.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from itertools import groupby
from operator import itemgetter

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from tenants.budgets import calendar, journal, months, prices, pricing, purses
from tenants.budgets.calendar import FOREVER
from tenants.budgets.models import Closing, Entry, Line, Meter, Place, Treatment, Usage
from tenants.budgets.money import from_cents
from tenants.budgets.pricing import MOST_DAYS, Holders, Key, Record, Terms, numbers
from tenants.clusters.models import Cluster
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant, lineage_of
from tenants.quota.resources import PODS

BATCH = 50  # places to a transaction
SETTLING = timedelta(minutes=10)  # for a day's last records to arrive before its entry is posted
_REWRITTEN = ["tenant_name", "paid_by", "grant_reference", "hours", "amount", "used", "daily"]


def _due() -> QuerySet[Place]:
    return Place.objects.filter(Q(redo_from__isnull=False) | Q(charged_until__lt=F("meter__seen_until")))


def _to_post(now: datetime) -> Q:
    return Q(day__lt=calendar.day_of(now - SETTLING))


def has_work(now: datetime) -> bool:
    closing = Closing.objects.filter(closed_at=None)
    return _due().exists() or Entry.pending.filter(_to_post(now)).exists() or closing.exists()


def charge(holders_of: Callable[[Cluster], Holders]) -> None:
    """One round, which also finishes closing months. It can be repeated, interrupted or run twice at once."""
    closing = list(Closing.objects.filter(closed_at=None).values_list("pk", "month"))
    due = list(_due().order_by("meter", "redo_from", "pk").values_list("meter", "pk"))
    complete = True
    for meter_id, found in groupby(due, itemgetter(0)):
        holders, ids = _holders(meter_id, holders_of), [pk for _, pk in found]
        for start in range(0, len(ids), BATCH):
            complete &= _Batch(ids[start : start + BATCH], holders).write()
    now = timezone.now()
    finished = dict(closing if complete else [])
    to_post = _to_post(now) | Q(day__lt=calendar.next_month(max(finished.values()))) if finished else _to_post(now)
    if finished or Entry.pending.filter(to_post).exists():
        with transaction.atomic():
            lock_tree()
            journal.post_pending(to_post, now)
            Closing.objects.filter(pk__in=finished, closed_at=None).update(closed_at=now)


def _holders(meter_id: int, holders_of: Callable[[Cluster], Holders]) -> Holders:
    """What it was once told is kept, so that forgetting a node or a cluster puts no price on what was free."""
    meter = Meter.objects.get(pk=meter_id)
    cluster = Cluster.objects.filter(name=meter.cluster).first() if meter.kind == PODS else None
    told, now = dict(holders_of(cluster)) if cluster else {}, calendar.second(timezone.now())
    for node, known in meter.holders.items():
        first = told[node][0][0] if told.get(node) else now
        earlier = [[starts, min(ends, first), holder] for starts, ends, holder in known if starts < first]
        told[node] = [*earlier, *told.get(node, ())]
    if told != meter.holders:
        Meter.objects.filter(pk=meter_id).update(holders=told)
    return told


class _Batch:
    """Some places of one meter, priced."""

    def __init__(self, ids: list[int], holders: Holders) -> None:
        # Places are read first: whatever changes after this touches them, so they stay due.
        self.places = Place.objects.in_bulk(ids)
        self.meter = Meter.objects.defer("holders").get(pk=self.places[ids[0]].meter_id)
        self.unclosed, now = months.first_unclosed(counting_closing=False), timezone.now()
        self.today = calendar.day_of(now)
        self.changed: list[Line] = []
        self.emptied: list[int] = []
        self.cents: Counter[tuple[int, date, str]] = Counter()
        self.running: set[int] = set()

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
        for pk, place in self.places.items():
            self._compare(place, first[pk], measured.get(pk, {}), stored[pk])

    def _first_day(self, place: Place) -> date:
        marks = [at for at in (place.redo_from, place.charged_until, self.meter.seen_until) if at is not None]
        return calendar.day_of(max(place.since, min(marks)))

    def _so_far(self, records: Iterator[tuple[int, str, bool, str, int, int]]) -> Iterator[Record]:
        for place, node, guest, size, starts, ends in records:
            if ends == FOREVER:
                self.running.add(place)
            yield node, guest, size, starts, self.meter.seen_until if ends == FOREVER else ends

    def _month_for(self, period: date) -> date:
        return period if period >= self.unclosed else self.today.replace(day=1)

    def _compare(self, place: Place, first: date, measured: dict[Key, list[int]], stored: list[Line]) -> None:
        """What other statements already hold of a period is left there, and the rest goes to an unclosed one."""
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
            self._set(place, key, before[:kept] + wanted[key][kept:], writable[key])

    def _set(self, place: Place, key: Key, used: list[int], stored: dict[int, Line]) -> None:
        month, shares, tenant_id = self._month_for(key.period), pricing.shares_of(key), lineage_of(place.path)[-1]
        text = " ".join(map(str, used))
        for position, (share, daily) in enumerate(zip(shares, pricing.daily_cents(key, used, shares), strict=True)):
            old, grant = stored.get(position), self.grants.get(share.grant or 0)
            name = self.names.get(tenant_id) or (old.tenant_name if old else place.tenant_name)
            if (old.used, old.tenant_name) == (text, name) if old else not any(used):
                continue
            if share.grant:
                self._book(share.grant, key.period, month, daily, numbers(old.daily) if old else [0] * MOST_DAYS)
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
            line.paid_by, line.grant_reference = (grant.name, grant.reference) if grant else (share.account, "")
            line.amount = None if treatment == Treatment.UNPRICED else from_cents(sum(daily))
            line.hours = sum(used) / prices.per_hour(key.resource)
            line.tenant_name, line.used, line.daily = name, text, " ".join(map(str, daily))
            self.changed.append(line)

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
        rows = Place.objects.filter(pk__in=self.places)
        present = list(rows.values_list("pk", "charges", "touches"))
        overtaken = any(charges != self.places[pk].charges for pk, charges, _ in present)
        if overtaken or self.unclosed != months.first_unclosed(counting_closing=False):
            return False
        Line.objects.filter(pk__in=self.emptied).delete()
        Line.objects.bulk_create(self.changed, update_conflicts=True, unique_fields=["pk"], update_fields=_REWRITTEN)
        rows.update(charges=F("charges") + 1, charged_until=None)
        rows.filter(pk__in=self.running).update(charged_until=self.meter.seen_until)
        rows.filter(pk__in=[pk for pk, _, touches in present if touches == self.places[pk].touches]).update(
            redo_from=None
        )
        journal.accrue(self.cents, timezone.now())
        return True
