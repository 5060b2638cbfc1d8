"""What runs on each node. The observer keeps it in Redis, as it changes with every pod and can be listed again."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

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


def store(cluster: str, by_node: Mapping[str, Collection[Occupant]], *, whole: bool = False) -> None:
    """With `whole`, every other node is forgotten."""
    ledger = Ledger(cluster)
    with ledger.redis.pipeline() as pipeline:
        if whole:
            pipeline.delete(ledger.prefix + "occupants")
        if packed := {node: msgpack.packb(list(occupants)) for node, occupants in by_node.items()}:
            pipeline.hset(ledger.prefix + "occupants", mapping=packed)
        pipeline.execute()


def read(cluster: str, nodes: list[str]) -> dict[str, list[Occupant]]:
    """A node is left out where that is unknown just now."""
    ledger = Ledger(cluster)
    try:
        rows = ledger.redis.hmget(ledger.prefix + "occupants", nodes) if nodes else []
    except RedisError:
        return {}
    return {node: list(map(Occupant._make, msgpack.unpackb(row))) for node, row in zip(nodes, rows, strict=True) if row}
