"""Turning the ledger's figures into usage history and into the Tenant objects, at a bounded pace."""

import time
from collections import deque
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import NamedTuple

import msgpack
from django.utils import timezone

from tenants.clusters import adapter
from tenants.clusters.adapter import Kubernetes
from tenants.clusters.following import Key, Mirror
from tenants.clusters.models import Cluster
from tenants.namespaces import reports
from tenants.namespaces.models import Namespaces, State
from tenants.org.models import Tenant, lineage_of
from tenants.quota import history
from tenants.quota.ledger import reader
from tenants.quota.ledger.reader import Reading
from tenants.quota.resources import PODS
from tenants.quota.sizes import Size

ROUND_SECONDS, WRITE_SECONDS = 5, 1
# Reports written a second: while the figures stand still, and while they change. Any pod changes the root's use, and
# so every report: those that changed in no other way get the smallest share.
CATCHING_UP, CHANGED, CHANGED_ABOVE = 50, 10, 2
READ_TOGETHER = 500


class _Write(NamedTuple):
    pace: int
    key: Key
    report: bytes | None  # packed, which takes a tenth of the memory; None deletes it


class Reporting:
    """`run_once` works out what to write, and `write_some` writes it, from another thread."""

    def __init__(self, api: Kubernetes, cluster: Cluster) -> None:
        self.api, self.cluster = api, cluster
        self.live = Mirror(lambda found: reports.digests(found.get("status") or {}))
        self._reported: object = None
        self._is_still = False
        self._waiting: deque[_Write] = deque()
        self._written: dict[Key, tuple[float, reports.Digests | None]] = {}
        self._sampled: dict[history.Series, dict[int, Size]] = {}
        self._tidied_on: dict[history.Series, date] = {}

    def _ready(self) -> Namespaces:
        return self.cluster.namespaces.filter(state=State.READY, release_asked_at=None)

    def run_once(self) -> None:
        head = reader.read(self.cluster.name)
        if not head.counts(PODS):
            return
        rows = self._ready()
        state = head.meta.get("changes"), head.meta["stamp"], rows.count(), self.live.ready
        changes = self.live.take_changes().items()
        self._is_still = state == self._reported
        if self._is_still and all(key in self._written and self._written[key][1] == to for key, to in changes):
            return
        self._reported = None
        found = list(rows.values_list("name", "pk", "tenant__slug", "tenant__path"))
        reading = self._read_all([name for name, *_ in found])
        self._sample(history.OF_TENANTS, reading.used)
        in_namespace = reading.in_namespace
        self._sample(history.OF_NAMESPACES, {pk: in_namespace[name] for name, pk, *_ in found if name in in_namespace})
        if self.live.ready:
            tenants = {(name, slug): path for name, _, slug, path in found}
            self._written = {key: last for key, last in self._written.copy().items() if key in tenants}
            stale = self._stale(tenants, reading)
            self._waiting = deque(sorted(stale, key=lambda one: (-one.pace, self._written.get(one.key, (0,))[0])))
        self._reported = state

    def write_some(self) -> None:
        waiting, spent, chosen = self._waiting, 0.0, []
        if not waiting:
            return
        while waiting and spent < WRITE_SECONDS:
            chosen.append(waiting.popleft())
            spent += 1 / (CATCHING_UP if self._is_still else chosen[-1].pace)
        try:
            # One may have been released or moved since its report was worked out.
            slugs = dict(
                self._ready().filter(name__in=[one.key[0] for one in chosen]).values_list("name", "tenant__slug")
            )
            for _, (namespace, name), report in chosen:
                if report is None:
                    self.api.delete(adapter.TENANT_REPORT, name, namespace)
                elif slugs.get(namespace) == name:
                    body = msgpack.unpackb(report)
                    self._written[namespace, name] = time.monotonic(), reports.digests(body["status"])
                    with adapter.ignoring(403, 404):  # the namespace is being deleted
                        self.api.apply(adapter.TENANT_REPORT, body)
        except Exception:
            self._reported = None
            raise

    def _read_all(self, namespaces: list[str]) -> Reading:
        """In parts, because Redis answers nobody else while it answers one."""
        ids, whole = list(Tenant.objects.values_list("pk", flat=True)), Reading()
        for start in range(0, max(len(ids), len(namespaces)), READ_TOGETHER):
            some = slice(start, start + READ_TOGETHER)
            part = reader.read(self.cluster.name, ids[some], namespaces[some])
            if part.counts(PODS):
                whole.records |= part.records
                whole.used |= part.used
                whole.idle |= part.idle
                whole.in_namespace |= part.in_namespace
        return whole

    def _sample(self, series: history.Series, figures: dict[int, Size]) -> None:
        if series not in self._sampled:
            self._sampled[series] = series.latest(self.cluster)
        now, sampled = timezone.now(), self._sampled[series]
        if changed := {pk: used for pk, used in figures.items() if used != sampled.get(pk, {})}:
            series.record(self.cluster, changed, now)
            sampled |= changed
        if self._tidied_on.get(series) != now.date():
            series.forget_old(self.cluster, now)
            self._tidied_on[series] = now.date()

    def _stale(self, tenants: dict[Key, str], reading: Reading) -> Iterator[_Write]:
        live, now = self.live.all(), timezone.now()
        ready = {namespace for namespace, _ in tenants}
        yield from (_Write(CHANGED, key, None) for key in live if key not in tenants and key[0] in ready)
        for path, keys in groupby(sorted(tenants, key=tenants.__getitem__), tenants.__getitem__):
            if not all(pk in reading.records for pk in lineage_of(path)):
                continue
            status = reports.status(lineage_of(path), reading)
            wanted = reports.digests(status)
            for key in keys:
                if (there := live.get(key)) != wanted:
                    pace = CHANGED_ABOVE if there and there.own == wanted.own else CHANGED
                    yield _Write(pace, key, msgpack.packb(reports.report(*key, status, now)))
