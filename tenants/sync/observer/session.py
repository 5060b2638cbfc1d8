"""Observing one cluster, for as long as its turn, its credentials and the ledger's epoch last."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from django.db import DatabaseError, InterfaceError, connections
from redis import RedisError

from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError, Kind
from tenants.clusters.following import Listener, follow
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.namespaces import refusals
from tenants.quota.ledger.counter import Counter, LedgerLost
from tenants.sync import health
from tenants.sync.observer import counting, reporting
from tenants.sync.observer.counting import Counting
from tenants.sync.observer.drift import Drift
from tenants.sync.observer.facts import Facts
from tenants.sync.topics.base import Tap
from tenants.sync.topics.every import TOPICS

log = logging.getLogger(__name__)
TICK_SECONDS = 0.5
# With no news from the cluster or the ledger for the first, repeated steps come only as often as the second.
QUIET_SECONDS, REST_SECONDS = 8, 8


class Session:
    def __init__(self, cluster: Cluster, ledger: Counter) -> None:
        self.cluster, self.ledger, self.api = cluster, ledger, api_of(cluster)
        self.over, self._stirring = threading.Event(), threading.Event()
        self._news: object = None
        self._news_at = 0.0
        self.counts: dict[str, Counting] = {}
        self._taps: dict[str, list[Tap]] = defaultdict(list)
        self.drift, self.facts = Drift(cluster), Facts(ledger)
        self.reporting = reporting.Reporting(self.api, cluster)
        # What an earlier observer counted, so that kinds no longer limited are forgotten.
        self._counted = {name.partition(":")[2] for name in ledger.meta if name.startswith(("counted:", "problem:"))}

    def run(self, stop: threading.Event) -> None:
        """Counting needs only Redis and the cluster, so it goes on while the database is down."""
        try:
            sources = [*self.drift.sources, *self.facts.sources, (adapter.TENANT_REPORT, self.reporting.live, {})]
            for kind, mirror, selectors in sources:
                self.follow(kind, mirror, **selectors)
            for topic in TOPICS:
                topic.observe(self)
            self.repeat(self._follow_database, TICK_SECONDS)
            self.repeat(self._release_unused, 2)
            self.repeat(self.reporting.run_once, reporting.ROUND_SECONDS)
            self.repeat(self.reporting.write_some, reporting.WRITE_SECONDS)
            while not (stop.is_set() or self.over.is_set()):
                self.ledger.note()
                self._listen()
                # It is only as alive as its most silent watch.
                heard = min(self.api.heard.get(kind, 0) for kind in (*counting.ALWAYS.values(), adapter.NAMESPACE))
                health.beat(health.observer_of(self.cluster.name), at=heard)
                self.facts.note_default_class()
                self._count(set(counting.ALWAYS) | set(self.cluster.limited_kinds))
                stop.wait(TICK_SECONDS)
        finally:
            self.over.set()
            self._stirring.set()
            for count in self.counts.values():
                count.stop.set()

    def _listen(self) -> None:
        if (news := (self.api.news, self.ledger.news())) != self._news:
            self._news, self._news_at = news, time.monotonic()
            self._stirring.set()
        elif time.monotonic() - self._news_at > QUIET_SECONDS:
            self._stirring.clear()

    def follow(self, kind: Kind, listener: Listener, **selectors: str) -> None:
        self._spawn(partial(follow, self.api, kind, listener, self.over, **selectors))

    def tap(self, kind: str, tap: Tap) -> None:
        self._taps[kind].append(tap)

    def _count(self, kinds: set[str]) -> None:
        for kind in kinds - self.counts.keys():
            count = self.counts[kind] = Counting(self.api, self.ledger, kind, self._taps[kind])
            self._spawn(partial(follow, self.api, count.source, count, count.stop))
            self._spawn(count.run)
        for kind in self._counted - kinds:
            if unwanted := self.counts.pop(kind, None):
                unwanted.stop.set()
            self.ledger.forget(kind)
        self._counted = kinds

    def _follow_database(self) -> None:
        cluster = Cluster.objects.filter(pk=self.cluster.pk).first()
        if cluster is None or api_of(cluster) is not self.api:
            self.over.set()
            return
        self.cluster = cluster
        self.drift.check(self.cluster)
        self.facts.note_scarce(self.cluster)
        if reports := self.ledger.take_refusals():
            refusals.store(self.cluster, reports)

    def _release_unused(self) -> None:
        for count in list(self.counts.values()):
            with adapter.ignoring(403, 404):  # one kind that cannot be read must not hold up the others
                count.release_unused()

    def repeat(self, step: Callable[[], None], seconds: float, *, rests: bool = True) -> None:
        def loop() -> None:
            complaint, worked = "", 0.0
            # However large the cluster, a step gets a tenth of the processor at most: counting comes first.
            while not self.over.wait(max(seconds, 10 * worked)):
                if rests:
                    self._stirring.wait(REST_SECONDS - seconds)
                if self.over.is_set():
                    return
                started = time.thread_time()
                try:
                    step()
                    complaint = ""
                except (ClusterError, DatabaseError, InterfaceError) as error:
                    connections.close_all()
                    if complaint != (complaint := type(error).__name__):
                        log.warning("Observing %s: %s", self.cluster, error)
                worked = time.thread_time() - started

        self._spawn(loop)

    def _spawn(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except (LedgerLost, RedisError):
                self.over.set()
            except Exception:
                log.exception("Observing %s failed, and will start again", self.cluster)
                self.over.set()
            finally:
                connections.close_all()

        threading.Thread(target=guarded, daemon=True).start()
