"""A round of charging: price what has changed from its records, and carry the rest on at its pace."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Exists, F, Min, OuterRef, Q
from django.utils import timezone

from tenants.budgets import calendar, journal, paces
from tenants.budgets.batches import Batch
from tenants.budgets.models import Closing, Entry, Meter, Place, Usage
from tenants.budgets.pricing import Holders
from tenants.clusters.models import Cluster
from tenants.org.locks import lock_tree
from tenants.quota.resources import PODS

BATCH = 50  # places to a transaction
# Steady lines are rewritten in every round in a few places, and wait longer for each further one, up to a limit.
FEW, SECONDS_FOR_EACH, LONGEST_WAIT = 20, 2, 45 * 60
ROUNDS_TO_REWRITE = 20  # all of them, which with the wait makes an hour
SETTLING = timedelta(minutes=10)  # for a day's last records to arrive before its entry is posted


def _to_post(now: datetime) -> Q:
    return Q(day__lt=calendar.day_of(now - SETTLING))


def has_changes() -> bool:
    return Place.objects.filter(Q(redo_from__isnull=False) | Q(steady_until__lt=F("meter__seen_until"))).exists()


def has_work(now: datetime) -> bool:
    running, closing = (
        Place.objects.filter(charged_until__lt=F("meter__seen_until")),
        Closing.objects.filter(closed_at=None),
    )
    return running.exists() or has_changes() or Entry.pending.filter(_to_post(now)).exists() or closing.exists()


def charge(holders_of: Callable[[Cluster], Holders]) -> None:
    """One round, which also finishes closing months. It can be repeated, interrupted or run twice at once."""
    closing = list(Closing.objects.filter(closed_at=None).values_list("pk", "month"))
    active = Place.objects.filter(Q(redo_from__isnull=False) | Q(charged_until__isnull=False), meter=OuterRef("pk"))
    complete = True
    # A meter is read before its places, so whatever changed up to its `seen_until` is priced before paces are booked.
    for meter in Meter.objects.filter(Exists(active)).order_by("pk"):
        holders, places = _holders(meter, holders_of), meter.places.values_list("pk", flat=True)
        complete &= _price(list(places.filter(redo_from__isnull=False).order_by("redo_from", "pk")), holders)
        paces.book(meter.pk, meter.seen_until)
        # Afterwards, since at midnight this is all of them, and their balances should not wait for it.
        _price(sorted({*places.filter(steady_until__lt=meter.seen_until), *_stalest(meter)}), holders)
    now = timezone.now()
    finished = dict(closing if complete else [])
    to_post = _to_post(now) | Q(day__lt=calendar.next_month(max(finished.values()))) if finished else _to_post(now)
    if finished or Entry.pending.filter(to_post).exists():
        with transaction.atomic():
            lock_tree()
            journal.post_pending(to_post, now)
            Closing.objects.filter(pk__in=finished, closed_at=None).update(closed_at=now)


def _price(ids: list[int], holders: Holders) -> bool:
    """Whether all of it was written."""
    written = [Batch(ids[start : start + BATCH], holders).write() for start in range(0, len(ids), BATCH)]
    return all(written)


def _stalest(meter: Meter) -> list[int]:
    behind = meter.places.filter(charged_until__lt=meter.seen_until)
    count, oldest = behind.aggregate(Count("pk"), Min("charged_until")).values()
    if not count or meter.seen_until - oldest < min(LONGEST_WAIT, (count - FEW) * SECONDS_FOR_EACH):
        return []
    return list(behind.order_by("charged_until").values_list("pk", flat=True)[: max(BATCH, count // ROUNDS_TO_REWRITE)])


def _holders(meter: Meter, holders_of: Callable[[Cluster], Holders]) -> Holders:
    """What it was once told is kept, so that forgetting a node or a cluster puts no price on what was free."""
    cluster = Cluster.objects.filter(name=meter.cluster).first() if meter.kind == PODS else None
    told, now = dict(holders_of(cluster)) if cluster else {}, calendar.second(timezone.now())
    for node, known in meter.holders.items():
        first = told[node][0][0] if told.get(node) else now
        earlier = [[starts, min(ends, first), holder] for starts, ends, holder in known if starts < first]
        told[node] = [*earlier, *told.get(node, ())]
    if news := {
        node: new for node, held in told.items() if (new := _edges(held) ^ _edges(meter.holders.get(node, ())))
    }:
        since = min(at for edges in news.values() for at, _ in edges)
        with transaction.atomic():
            lock_tree()
            Meter.objects.filter(pk=meter.pk).update(holders=told)
            on_them = Usage.objects.filter(place=OuterRef("pk"), ends__gt=since, node__in=news)
            Place.objects.filter(Exists(on_them), meter=meter).redo(since)
    return told


def _edges(held: Sequence[Sequence[int]]) -> set[tuple[int, int]]:
    return {(at, holder) for starts, ends, holder in held for at in (starts, ends)}
