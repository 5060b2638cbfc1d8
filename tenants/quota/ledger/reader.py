"""Reading the ledger, for pages and checks. With Redis down, figures are unknown rather than an error."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgpack
from redis import RedisError

from tenants.quota.ledger.connection import Ledger
from tenants.quota.resources import kind_of
from tenants.quota.rules import Count
from tenants.quota.sizes import Size

MOST_OBJECTS_READ = 1000


@dataclass
class Reading:
    """One moment of a cluster's ledger."""

    meta: dict[str, str] = field(default_factory=dict)  # empty if Redis is down or has just lost the ledger
    records: dict[int, dict[str, Any]] = field(default_factory=dict)
    used: dict[int, Size] = field(default_factory=dict)
    idle: dict[int, Size] = field(default_factory=dict)
    in_namespace: dict[str, Size] = field(default_factory=dict)

    def counts(self, key: str) -> bool:
        """Whether the count of this resource is complete."""
        return f"counted:{kind_of(key)}" in self.meta and "secret" in self.meta

    def count(self, tenant: int, key: str) -> Count:
        used = self.used.get(tenant, {}).get(key, 0)
        return Count(used, used + self.idle.get(tenant, {}).get(key, 0))

    @property
    def problems(self) -> dict[str, str]:
        """Why a kind cannot be counted, by kind."""
        return {name.removeprefix("problem:"): why for name, why in self.meta.items() if name.startswith("problem:")}


class Holding(NamedTuple):
    kind: str
    name: str
    size: Size
    confirmed: bool


def _size(flat: list[str]) -> Size:
    return dict(zip(flat[::2], map(int, flat[1::2]), strict=True))


def read(cluster: str, tenants: Collection[int] = (), namespaces: Collection[str] = ()) -> Reading:
    ledger = Ledger(cluster)
    try:
        answer = ledger.run("read", msgpack.packb([str(pk) for pk in tenants]), msgpack.packb(list(namespaces)))
    except RedisError:
        return Reading()
    meta, levels, in_namespaces = msgpack.unpackb(answer)
    reading = Reading(meta or {})
    for pk, (record, used, idle) in zip(tenants, levels, strict=True):
        reading.used[pk], reading.idle[pk] = _size(used), _size(idle)
        if record:
            reading.records[pk] = {part: value or {} for part, value in record.items()}
    reading.in_namespace = dict(zip(namespaces, map(_size, in_namespaces), strict=True))
    return reading


def holdings(cluster: str, namespace: str) -> list[Holding]:
    """The objects that hold quota in a namespace, up to a bound."""
    try:
        answer = Ledger(cluster).run("holdings", namespace, str(MOST_OBJECTS_READ))
    except RedisError:
        return []
    return [Holding(*row) for row in msgpack.unpackb(answer)]
