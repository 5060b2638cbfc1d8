"""Measured use, as the observer last read it from metrics.k8s.io. It is kept in Redis, and expires if not renewed."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import msgpack
from redis import RedisError

from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.namespaces import queries
from tenants.namespaces.models import Namespace
from tenants.org.access import Actor, Right, require
from tenants.org.models import Tenant
from tenants.quota.ledger import layout
from tenants.quota.ledger.connection import redis
from tenants.quota.quantities import thousandths
from tenants.quota.sizes import Size

RESOURCES = ("cpu", "memory")
STALE_SECONDS = 120
# A pod's load reaches the measurements only after it has started and they have been taken again.
JUST_PLACED_SECONDS = 90


class Use(NamedTuple):
    """Of one namespace. `requested` is None while the ledger is recounting."""

    namespace: Namespace
    used: Size
    requested: Size | None


class Placed(NamedTuple):
    node: str
    requests: Size
    at: float


def _key(cluster: Cluster, what: str) -> str:
    return f"{layout.prefix(cluster.name)}measured:{what}"


def size(quantities: Mapping[str, str]) -> Size:
    cpu, memory = (thousandths(quantities.get(resource, "0")) for resource in RESOURCES)
    return {"cpu": cpu, "memory": memory // 1000}


def by_namespace(pod_metrics: Iterable[Object]) -> dict[str, Size]:
    sums: dict[str, Counter[str]] = {}
    for pod in pod_metrics:
        for container in pod.get("containers") or ():
            sums.setdefault(pod["metadata"]["namespace"], Counter()).update(size(container.get("usage") or {}))
    return {namespace: dict(used) for namespace, used in sums.items()}


def store(cluster: Cluster, nodes: Mapping[str, tuple[Size, Size]], namespaces: Mapping[str, Size]) -> None:
    """`nodes` gives what each uses and what it can hold."""
    loads = {name: {"used": used, "capacity": capacity} for name, (used, capacity) in nodes.items()}
    with redis().pipeline() as pipeline:
        for what, records in (("nodes", loads), ("namespaces", namespaces)):
            pipeline.delete(key := _key(cluster, what))
            if records:
                pipeline.hset(key, mapping={name: msgpack.packb(record) for name, record in records.items()})
                pipeline.expire(key, STALE_SECONDS)
        pipeline.execute()
    # The extender drops these as it reads them, but no scheduler may be asking it.
    placed, now = _key(cluster, "placed"), time.time()
    if over := [uid for uid, pod in redis().hgetall(placed).items() if msgpack.unpackb(pod)["ends"] < now]:
        redis().hdel(placed, *over)


def note_placed(cluster: Cluster, pods: Mapping[str, Placed]) -> None:
    """By UID. `weigh.lua` adds their requests to their nodes' load."""
    records = {
        uid: msgpack.packb({"node": pod.node, "size": pod.requests, "ends": pod.at + JUST_PLACED_SECONDS})
        for uid, pod in pods.items()
    }
    key = _key(cluster, "placed")
    redis().pipeline().hset(key, mapping=records).expire(key, JUST_PLACED_SECONDS).execute()


def is_known(cluster: Cluster) -> bool:
    try:
        return bool(redis().exists(_key(cluster, "nodes"), _key(cluster, "namespaces")))
    except RedisError:
        return False


def of_nodes(cluster: Cluster) -> dict[str, Size]:
    """Millicores of `cpu` and bytes of `memory` in use, by node. Empty where that is unknown."""
    try:
        records = redis().hgetall(_key(cluster, "nodes"))
    except RedisError:
        return {}
    return {name.decode(): msgpack.unpackb(record)["used"] for name, record in records.items()}


def total(uses: Collection[Use]) -> tuple[Size, Size | None]:
    """What they use and what they request, together."""
    used = {key: sum(use.used[key] for use in uses) for key in RESOURCES}
    known = [use.requested for use in uses if use.requested is not None]
    return used, {key: sum(asked[key] for asked in known) for key in RESOURCES} if len(known) == len(uses) else None


def under(actor: Actor, tenant: Tenant, cluster: Cluster) -> list[Use]:
    require(actor, Right.READ, tenant)
    if not is_known(cluster):  # spares reading a whole subtree's namespaces
        return []
    return of_namespaces(list(queries.namespaces(actor).filter(cluster=cluster, tenant__path__startswith=tenant.path)))


def of_namespaces(rows: Collection[Namespace]) -> list[Use]:
    """Those with anything measured, the most CPU requested and not used first."""
    found: dict[Namespace, Size] = {}
    try:
        for cluster in {row.cluster for row in rows}:
            here = [row for row in rows if row.cluster_id == cluster.pk and not row.is_foreign]
            records = redis().hmget(_key(cluster, "namespaces"), [row.name for row in here]) if here else []
            found |= {row: msgpack.unpackb(record) for row, record in zip(here, records, strict=True) if record}
    except RedisError:
        return []
    asked = queries.usage(found)
    uses = [
        Use(row, used, None if (held := asked[row.pk]) is None else {key: held.get(key, 0) for key in RESOURCES})
        for row, used in found.items()
    ]
    return sorted(uses, key=lambda use: (use.used["cpu"] - (use.requested or use.used)["cpu"], use.namespace.name))
