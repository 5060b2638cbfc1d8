"""What an operator needs to know: are the services alive, and how far behind is each cluster."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson
from django.db.models import Count, Min, Q, Value
from django.utils import timezone
from redis import RedisError

from tenants.clusters.models import Cluster, Webhooks
from tenants.namespaces.models import Namespace, OtherNamespace, State
from tenants.nodes.models import Node
from tenants.org.access import Actor, require_operator
from tenants.org.models import Notification, Push
from tenants.quota.ledger import reader
from tenants.quota.ledger.connection import redis
from tenants.quota.resources import PODS
from tenants.schedulers.models import Fairness, Queueing
from tenants.sync import tallies

_HEARTBEATS = "tenure:heartbeats"
WORKER = "worker"  # beaten by the sweep, so it proves beat, the broker and a worker together
SILENT_AFTER_SECONDS = 30


def observer_of(cluster: str) -> str:
    return f"observer:{cluster}"


def beat(service: str, at: float | None = None) -> None:
    """`at` is when it was last known to work, if not now. Zero is never, and leaves what was known."""
    if at != 0:
        redis().hset(_HEARTBEATS, service, at or time.time())


@dataclass
class Pulse:
    last_seen: datetime | None

    @property
    def alive(self) -> bool:
        return self.last_seen is not None and (timezone.now() - self.last_seen).total_seconds() < SILENT_AFTER_SECONDS


def _pulse(at: bytes | float | None) -> Pulse:
    return Pulse(datetime.fromtimestamp(float(at), UTC) if at else None)


def pulse_of(service: str) -> Pulse:
    return _pulse(redis().hget(_HEARTBEATS, service))


def admission_processes() -> list[tallies.Server]:
    """Those that have reported lately. Raises RedisError."""
    rows = redis().zrangebyscore(tallies.SERVERS, time.time() - SILENT_AFTER_SECONDS, "+inf")
    return [tallies.Server(*orjson.loads(row)) for row in rows]


@dataclass
class ClusterHealth:
    cluster: Cluster
    observer: Pulse
    counted: bool  # the ledger is complete, so admission can say yes
    uncountable: dict[str, str]  # by kind, why
    failed_parts: dict[str, str]  # of its queues, fairness objects and nodes, those that cannot be written, and why
    namespaces: int
    failed: int
    behind: int
    lag_seconds: float  # the age of the oldest change that it has yet to get
    unknown_namespaces: list[str]  # they carry our label and have no row: reported, never deleted

    @property
    def healthy(self) -> bool:
        failures = self.cluster.error or self.uncountable or self.failed_parts or self.failed
        troubles = failures or self.lag_seconds > SILENT_AFTER_SECONDS
        return self.cluster.webhooks == Webhooks.ENFORCING and self.observer.alive and self.counted and not troubles


@dataclass
class Health:
    redis: bool
    worker: Pulse
    admission: Pulse  # of the process that reported last
    lag_seconds: float  # the age of the oldest write that the ledger has yet to get
    unsent_mail: int
    clusters: list[ClusterHealth]


def _failed_parts() -> list[tuple[int, str, str]]:
    """Cluster, part and error. These pushes keep their errors apart from the cluster's, and hold up no namespace."""
    queues, fairness, nodes = (
        model._default_manager.exclude(error="").values_list("cluster", Value(part), "error")
        for model, part in ((Queueing, "queues"), (Fairness, "fairness objects"), (Node, "nodes"))
    )
    return sorted(queues.union(fairness, nodes))


def health(actor: Actor) -> Health:
    require_operator(actor, writing=False)
    try:
        beats, latest = redis().hgetall(_HEARTBEATS), redis().zrange(tallies.SERVERS, -1, -1, withscores=True)
    except RedisError:
        beats, latest = None, []
    now = timezone.now()

    def pulse(service: str) -> Pulse:
        return _pulse((beats or {}).get(service.encode()))

    def age(moment: datetime | None) -> float:
        return (now - moment).total_seconds() if moment else 0

    totals = dict(Namespace.objects.values_list("cluster").annotate(count=Count("*")))
    # Failures and deletions wait on purpose, and are no sign that workers are slow.
    waiting = ~Q(state__in=[State.FAILED, State.DELETING])
    behind = (
        Namespace.objects.behind()
        .values("cluster")
        .annotate(
            failed=Count("pk", filter=Q(state=State.FAILED)),
            behind=Count("pk", filter=waiting),
            oldest=Min("wanted_at", filter=waiting),
        )
    )
    backlog = {row["cluster"]: row for row in behind}
    unknown = list(OtherNamespace.objects.filter(was_ours=True).order_by("name").values_list("cluster", "name"))
    clusters, failed_parts = [], _failed_parts()
    for cluster in Cluster.objects.order_by("name"):
        reading = reader.read(cluster.name) if beats is not None else reader.Reading()
        row = backlog.get(cluster.pk)
        clusters.append(
            ClusterHealth(
                cluster=cluster,
                observer=pulse(observer_of(cluster.name)),
                counted=reading.counts(PODS),
                uncountable=reading.problems,
                failed_parts={part: error for pk, part, error in failed_parts if pk == cluster.pk},
                namespaces=totals.get(cluster.pk, 0),
                failed=row["failed"] if row else 0,
                behind=row["behind"] if row else 0,
                lag_seconds=age(row["oldest"] if row else None),
                unknown_namespaces=[name for pk, name in unknown if pk == cluster.pk],
            )
        )
    return Health(
        redis=beats is not None,
        worker=pulse(WORKER),
        admission=_pulse(latest[0][1] if latest else None),
        lag_seconds=age(Push.objects.aggregate(oldest=Min("created_at"))["oldest"]),
        unsent_mail=Notification.objects.exclude(mail_due_at=None).count(),
        clusters=clusters,
    )
