"""Turning sightings into usage records. Hearing the same thing again changes nothing."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Max, Sum

from tenants.budgets import calendar
from tenants.budgets.calendar import FOREVER, second
from tenants.budgets.models import Meter, Place, Usage
from tenants.budgets.sightings import UNKNOWN, Sighting, parse_size, size_text
from tenants.clusters.models import Cluster
from tenants.namespaces.models import Namespace
from tenants.org.locks import lock_tree

BATCH = 300  # sightings to a transaction, which keeps the tree lock short


class Replaced(Exception):
    """Another observer has taken the meter over."""


class Address(NamedTuple):
    path: str
    tenant_name: str
    since: int
    changed: int  # it has been where it is since then, at the latest


class _Life:
    """One object's records, oldest first, and which places must be priced again for what changes in them."""

    def __init__(self, rows: list[Usage], redo: dict[int, int]) -> None:
        self.rows, self._redo = rows, redo
        self.changed = False

    def _touch(self, row: Usage, since: int) -> None:
        self._redo[row.place_id] = min(since, self._redo.get(row.place_id, since))
        self.changed = True

    def _begin(self, seen: Sighting, place: int, size: str, starts: int) -> None:
        row = Usage(place_id=place, uid=seen.uid, name=seen.name, node=seen.node, guest=seen.guest, size=size)
        row.starts = starts
        self.rows.append(row)
        self._touch(row, starts)

    def end(self, at: int) -> None:
        for row in self.rows:
            if row.ends > (end := max(at, row.starts)):
                row.ends = end
                self._touch(row, end)

    def _cut(self, seen: Sighting, place: int, size: str, at: int) -> None:
        last = self.rows[-1]
        if (last.place_id, last.size) != (place, size):
            self.end(at := max(at, last.starts))
            self._begin(seen, place, size, at)

    def hear(self, seen: Sighting, place: int | None, address: Address | None, blind_since: int) -> None:
        """`blind_since` is the last second up to which nothing was missed."""
        last = self.rows[-1] if self.rows else None
        if last and last.final:
            return
        if last is None or last.ends != FOREVER:
            # With no record open and no time for its end, nothing shows that it ran while it was ours to meter.
            if place is None or address is None or seen.ends == UNKNOWN or (last and seen.at <= last.ends):
                return
            self._begin(seen, place, seen.size, max(seen.starts, address.since, last.ends if last else 0))
        elif seen.at < last.starts and not seen.is_over:
            return
        elif place is None or address is None:  # its namespace is no longer Tenure's
            self.end(seen.at)
        else:
            self._cut(seen, place, last.size, min(address.changed, seen.at))
            if seen.size != last.size and not seen.is_over:
                # Nobody saw when it was resized, so until now only what both sizes had is certain.
                before = dict(parse_size(last.size))
                certain = {key: min(amount, before.get(key, 0)) for key, amount in parse_size(seen.size)}
                if blind_since < seen.at:
                    self._cut(seen, place, size_text(certain), blind_since)
                self._cut(seen, place, seen.size, seen.at)
        if seen.is_over:
            self.end(seen.ends or blind_since)
            self.rows[-1].final = self.changed = True


class Recorder:
    """The one writer of a meter. Making another takes the meter over."""

    def __init__(self, cluster: str, kind: str, now: int) -> None:
        self.meter, _ = Meter.objects.get_or_create(cluster=cluster, kind=kind, defaults={"seen_until": now})
        reader = secrets.token_hex(8)
        Meter.objects.filter(pk=self.meter.pk).update(reader=reader)
        self._mine = Meter.objects.filter(pk=self.meter.pk, reader=reader)
        self._addresses: dict[str, Address] = {}
        self._version: object = None

    def read_addresses(self) -> set[str]:
        """Gives the namespaces that have come, gone or moved since the last call. One small query if none has."""
        rows = Namespace.objects.filter(cluster__name=self.meter.cluster, is_foreign=False)
        if (version := rows.aggregate(Count("pk"), Max("pk"), Sum("wanted"))) == self._version:
            return set()
        found = rows.values_list("name", "tenant__path", "tenant__name", "created_at", "wanted_at")
        new = {name: Address(path, tenant, second(made), second(at)) for name, path, tenant, made, at in found}
        old, self._addresses, self._version = self._addresses, new, version
        return (old.keys() ^ new.keys()) | {
            name for name in old.keys() & new.keys() if old[name].path != new[name].path
        }

    def meters(self, namespace: str) -> bool:
        return namespace in self._addresses

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with transaction.atomic():
            lock_tree()
            if not self._mine.exists():
                raise Replaced
            yield

    def record(self, sightings: Sequence[Sighting], blind_since: int | None = None) -> None:
        """Each object's sightings come in the order that they were made."""
        for start in range(0, len(sightings), BATCH):
            batch = sightings[start : start + BATCH]
            with self._writing(), _lives(self.meter, {seen.uid for seen in batch}) as lives:
                places = self._places({seen.namespace for seen in batch} & self._addresses.keys())
                for seen in batch:
                    place, address = places.get(seen.namespace), self._addresses.get(seen.namespace)
                    lives[seen.uid].hear(seen, place, address, seen.at if blind_since is None else blind_since)

    def _places(self, namespaces: set[str]) -> dict[str, int]:
        known = self.meter.places.filter(namespace__in=namespaces).values_list("namespace", "path", "pk")
        found = {name: pk for name, path, pk in known if path == self._addresses[name].path}
        for name in namespaces - found.keys():
            path, tenant_name, since, _ = self._addresses[name]
            found[name] = self.meter.places.create(namespace=name, path=path, tenant_name=tenant_name, since=since).pk
        return found

    def record_list(self, sightings: Sequence[Sighting], at: int) -> None:
        """All that exists. What is missing from it vanished unseen, and is charged only while it was seen."""
        self.meter.refresh_from_db(fields=["seen_until"])
        blind_since = min(self.meter.seen_until, at)
        self.record(sightings, blind_since)
        lost = sorted(_running(self.meter) - {seen.uid for seen in sightings})
        with self._writing():
            _end_all(self.meter, lost, blind_since)
            # Before a cluster has any namespace of ours, there is nothing to miss.
            if lost or (at > blind_since and any(address.since < at for address in self._addresses.values())):
                self.meter.gaps.create(starts=blind_since, ends=at, lost=len(lost))
            self.seen_until(at)

    def seen_until(self, at: int) -> None:
        """Every change up to then has been recorded."""
        if not self._mine.update(seen_until=at):
            raise Replaced


@contextmanager
def _lives(meter: Meter, uids: Collection[str]) -> Iterator[dict[str, _Life]]:
    """Gives the objects' lives, and stores what is done to them."""
    redo: dict[int, int] = {}
    lives = {uid: _Life([], redo) for uid in uids}
    # By UID alone: joined to its meter, SQLite would walk every record of the cluster.
    for row in Usage.objects.filter(uid__in=uids).select_related("place").order_by("pk"):
        if row.place.meter_id == meter.pk:
            lives[row.uid].rows.append(row)
    yield lives
    rows = [row for life in lives.values() if life.changed for row in life.rows]
    Usage.objects.bulk_create(rows, update_conflicts=True, unique_fields=["pk"], update_fields=["ends", "final"])
    by_day = defaultdict(list)
    for place, since in redo.items():
        by_day[calendar.day_of(since)].append(place)
    for day, places in by_day.items():
        Place.objects.filter(pk__in=places).redo(calendar.start_of(day))


def _running(meter: Meter) -> set[str]:
    return set(Usage.objects.filter(place__in=meter.places.all(), ends=FOREVER).values_list("uid", flat=True))


def _end_all(meter: Meter, uids: Sequence[str], at: int) -> None:
    for start in range(0, len(uids), BATCH):
        with _lives(meter, uids[start : start + BATCH]) as lives:
            for life in lives.values():
                life.end(at)


def retire() -> None:
    """End what was running on clusters that have been removed, at the last second that it was seen."""
    for meter in Meter.objects.exclude(cluster__in=Cluster.objects.values("name")).exclude(reader=""):
        with transaction.atomic():
            lock_tree()
            _end_all(meter, sorted(_running(meter)), meter.seen_until)
            Meter.objects.filter(pk=meter.pk).update(reader="")
