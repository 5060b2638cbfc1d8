"""What runs on each node. The observer keeps it in Redis, as it changes with every pod and can be listed again."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import msgpack
from redis import RedisError

from tenants.clusters.labels import Object
from tenants.nodes import placement
from tenants.quota import sizes
from tenants.quota.ledger.connection import Ledger


class Occupant(NamedTuple):
    uid: str
    namespace: str
    name: str
    guest: bool
    grace: int  # the seconds that it was given to leave; 0 if it is not being deleted
    requests: dict[str, int]


def occupant(pod: Object) -> Occupant | None:
    """None once its containers have stopped, so a finalizer cannot hold a node."""
    metadata = pod["metadata"]
    grace = metadata.get("deletionGracePeriodSeconds")
    if grace == 0 or pod.get("status", {}).get("phase") in ("Succeeded", "Failed"):
        return None
    identity = metadata["uid"], metadata["namespace"], metadata["name"]
    return Occupant(*identity, placement.is_guest(pod), grace or 0, sizes.requests_of(pod))


def _total(occupants: Collection[Occupant]) -> dict[str, int]:
    total = Counter(pods=len(occupants))
    for each in occupants:
        total.update(each.requests)
    return dict(total)


def store(cluster: str, by_node: Mapping[str, Collection[Occupant]], *, whole: bool = False) -> None:
    """With `whole`, every other node is forgotten."""
    ledger = Ledger(cluster)
    with ledger.redis.pipeline() as pipeline:
        for key, shape in (("occupants", list), ("requested", _total)):
            if whole:
                pipeline.delete(ledger.prefix + key)
            if packed := {node: msgpack.packb(shape(occupants)) for node, occupants in by_node.items()}:
                pipeline.hset(ledger.prefix + key, mapping=packed)
        pipeline.execute()


def _stored(cluster: str, key: str, nodes: list[str]) -> dict[str, Any]:
    """A node is left out where that is unknown just now."""
    ledger = Ledger(cluster)
    try:
        rows = ledger.redis.hmget(ledger.prefix + key, nodes) if nodes else []
    except RedisError:
        return {}
    return {node: msgpack.unpackb(row) for node, row in zip(nodes, rows, strict=True) if row}


def read(cluster: str, nodes: list[str]) -> dict[str, list[Occupant]]:
    return {node: list(map(Occupant._make, rows)) for node, rows in _stored(cluster, "occupants", nodes).items()}


def requested(cluster: str, nodes: list[str]) -> dict[str, dict[str, int]]:
    """By all that runs on each. The sums are stored, so that a list of nodes need not read every pod."""
    return _stored(cluster, "requested", nodes)
