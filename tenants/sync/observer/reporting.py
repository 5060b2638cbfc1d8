"""Turning the ledger's figures into usage history and into the Tenant objects, at a bounded pace."""

import time
from collections.abc import Iterator
from datetime import date

from django.utils import timezone

from tenants.clusters import adapter
from tenants.clusters.adapter import Kubernetes
from tenants.clusters.following import Key, Mirror
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.namespaces import reports
from tenants.namespaces.models import State
from tenants.org.models import Tenant, lineage_of
from tenants.quota import history
from tenants.quota.ledger import reader
from tenants.quota.ledger.reader import Reading
from tenants.quota.resources import PODS
from tenants.quota.sizes import Size

ROUND_SECONDS = 5
MOST_WRITES = 50  # in a round
# Any pod changes the root's use, and so every report. Those that changed in no other way get a smaller share.
MOST_WRITES_FOR_ANCESTORS = 10
READ_TOGETHER = 500


class Reporting:
    def __init__(self, api: Kubernetes, cluster: Cluster) -> None:
        self.api, self.cluster = api, cluster
        self.live = Mirror(lambda found: reports.digests(found.get("status") or {}))
        self._reported: object = None
        self._written: dict[Key, float] = {}
        self._sampled: dict[history.Series, dict[int, Size]] = {}
        self._tidied_on: dict[history.Series, date] = {}

    def run_once(self) -> None:
        head = reader.read(self.cluster.name)
        if not head.counts(PODS):
            return
        rows = self.cluster.namespaces.filter(state=State.READY)
        state = head.meta.get("changes"), head.meta["stamp"], rows.count(), self.live.ready
        if not self.live.take_changes() and state == self._reported:
            return
        self._reported = None
        ids = dict(rows.values_list("name", "pk"))
        reading = self._read_all(list(ids))
        self._sample(history.OF_TENANTS, reading.used)
        self._sample(history.OF_NAMESPACES, {ids[name]: used for name, used in reading.in_namespace.items()})
        tenants = {(name, slug): path for name, slug, path in rows.values_list("name", "tenant__slug", "tenant__path")}
        if not self.live.ready or self._report(tenants, reading):
            self._reported = state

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

    def _stale(self, tenants: dict[Key, str], reading: Reading) -> Iterator[tuple[bool, float, Key, Object]]:
        live, made = self.live.all(), {}
        for key, path in tenants.items():
            if path not in made and all(pk in reading.records for pk in lineage_of(path)):
                status = reports.status(lineage_of(path), reading)
                made[path] = status, reports.digests(status)
            if path in made and made[path][1] != live.get(key):
                minor = key in live and made[path][1].own == live[key].own
                yield minor, self._written.get(key, 0), key, made[path][0]

    def _report(self, tenants: dict[Key, str], reading: Reading) -> bool:
        """Gives whether everything is now current."""
        ready = {namespace for namespace, _ in tenants}
        moved = [key for key in self.live.all() if key not in tenants and key[0] in ready]
        for namespace, name in moved[:MOST_WRITES]:
            self.api.delete(adapter.TENANT_REPORT, name, namespace)
        stale = sorted(self._stale(tenants, reading), key=lambda row: row[:2])
        major = sum(not minor for minor, *_ in stale)
        chosen = stale[: min(MOST_WRITES, major + MOST_WRITES_FOR_ANCESTORS)]
        self._written = {key: at for key, at in self._written.items() if key in tenants}
        for _, _, key, status in chosen:
            self._written[key] = time.monotonic()
            with adapter.ignoring(403, 404):  # the namespace is being deleted
                self.api.apply(adapter.TENANT_REPORT, reports.report(*key, status, timezone.now()))
        return len(chosen) == len(stale) and len(moved) <= MOST_WRITES
