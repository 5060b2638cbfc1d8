"""Prometheus metrics for the whole installation, read at each scrape from the database and Redis."""

import contextlib
from collections.abc import Callable, Iterator
from itertools import accumulate

from django.conf import settings
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from redis import RedisError

from portal.operations.stores import redis_trouble
from tenants.clusters import certificates
from tenants.clusters.models import Webhooks
from tenants.org.access import SYSTEM
from tenants.quota.ledger.connection import redis
from tenants.sync import health, tallies
from tenants.sync.health import ClusterHealth

_OF_A_CLUSTER: dict[str, tuple[str, Callable[[ClusterHealth], float]]] = {
    "enforcing": ("Its webhooks are in place and proved.", lambda c: c.cluster.webhooks == Webhooks.ENFORCING),
    "push_failing": ("The last push to it failed.", lambda c: bool(c.cluster.error)),
    "failed_parts": ("Of its queues, fairness objects and nodes, those not written.", lambda c: len(c.failed_parts)),
    "observed": ("The observer's watches of it are alive.", lambda c: c.observer.alive),
    "counted": ("Its ledger is complete, so admission can say yes.", lambda c: c.counted),
    "uncountable_kinds": ("Limited kinds that cannot be listed.", lambda c: len(c.uncountable)),
    "lag_seconds": ("The age of the oldest change that it has yet to get.", lambda c: c.lag_seconds),
    "namespaces": ("Tenants' namespaces.", lambda c: c.namespaces),
    "failed_namespaces": ("Namespaces that it rejects something of.", lambda c: c.failed),
    "unknown_namespaces": ("Labelled as Tenure's but not in the database.", lambda c: len(c.unknown_namespaces)),
}


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"tenure_{name}", meaning, value)


def _histogram(name: str, meaning: str, labels: list[str], key: str) -> Metric:
    family = HistogramMetricFamily(f"tenure_{name}", meaning, labels=labels)
    bounds = [*(str(float(bound)) for bound in tallies.BOUNDS), "+Inf"]
    for values, (*counts, seconds) in sorted(tallies.totals(redis(), key).items()):
        family.add_metric(values, list(zip(bounds, accumulate(counts), strict=True)), seconds)
    return family


def _from_redis() -> Iterator[Metric]:
    servers = health.admission_processes()
    yield _gauge("admission_replicas", "Hosts whose admission reaches Redis.", len({each.host for each in servers}))
    if servers:
        soonest = min(each.expires for each in servers)
        yield _gauge("certificate_expiry_timestamp_seconds", "Of the first served certificate to expire.", soonest)
    yield _histogram("admission_seconds", "Admission's answers.", ["kind", "outcome"], tallies.ADMISSION)
    yield _histogram("http_seconds", "The web service's answers.", ["door", "status"], tallies.WEB)


def _from_database() -> Iterator[Metric]:
    found = health.health(SYSTEM)
    yield _gauge("sweep_alive", "Beat, the broker and a worker have lately run a sweep.", found.worker.alive)
    yield _gauge("ledger_lag_seconds", "The age of the oldest write that the ledger lacks.", found.lag_seconds)
    yield _gauge("unsent_mail", "Notifications that wait to be mailed.", found.unsent_mail)
    for name, (meaning, read) in _OF_A_CLUSTER.items():
        family = GaugeMetricFamily(f"tenure_cluster_{name}", meaning, labels=["cluster_name"])
        for each in found.clusters:
            family.add_metric([each.cluster.name], read(each))
        yield family


class _Installation(Collector):
    def __init__(self, has_database: bool) -> None:
        self._has_database = has_database

    def collect(self) -> Iterator[Metric]:
        """What cannot be read is left out, never given as zero."""
        has_redis = not redis_trouble()
        yield _gauge("database_up", "The database answers, and has every migration.", self._has_database)
        yield _gauge("redis_up", "Redis answers.", has_redis)
        trusted = certificates.parsed(certificates.authority(settings.TENURE_TLS_DIR))
        soonest = min(each.not_valid_after_utc.timestamp() for each in trusted)
        yield _gauge("authority_expiry_timestamp_seconds", "Of the authority behind admission's certificate.", soonest)
        if has_redis:
            with contextlib.suppress(RedisError):
                yield from _from_redis()
            if self._has_database:
                yield from _from_database()


def exposition(has_database: bool) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Installation(has_database))
    return generate_latest(registry)
