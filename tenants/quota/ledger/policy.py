"""Workers' side of the ledger: the tree, its figures and its namespaces."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import msgpack

from tenants.quota import rules
from tenants.quota.ledger.connection import Ledger
from tenants.quota.resources import unscoped
from tenants.quota.rules import Lineage


class Owner(NamedTuple):
    tenant: int
    closed: bool = False


class NeedsWholeTree(Exception):
    """A part of the tree is not enough to work out its own records."""


@dataclass
class Policy:
    tenants: Mapping[int, tuple[Lineage, str]]  # by id: lineage, name
    shares: Mapping[str, rules.Shares]
    namespaces: Mapping[str, Owner]
    meta: dict[str, str]  # an empty value removes the field
    nodes: dict[str, str] = field(default_factory=dict)
    # More for a tenant's record; `reserve.lua` says what it heeds. Marks are not inherited.
    marks: dict[int, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))
    # Moments at which the clock alone will change any of this. It is gathered again at the first of them.
    changes_at: list[datetime] = field(default_factory=list)
    # It has only some tenants, with all their ancestors, and some namespaces. All else in the ledger stays as it is.
    is_part: bool = False


def _tenant_records(policy: Policy) -> dict[str, bytes]:
    records: dict[int, dict[str, Any]] = {
        pk: {"name": name, "limits": {}, "guarantees": {}, "promised": {}, "classes": {}}
        | ({"parent": str(lineage[-2])} if len(lineage) > 1 else {})
        | policy.marks.get(pk, {})
        for pk, (lineage, name) in policy.tenants.items()
    }
    for key in sorted(policy.shares):
        priority_class = unscoped(key)[1]
        # Limits go in as they are: each ancestor is checked anyway, and a refusal should name the one that binds.
        for pk, share in rules.effective(policy.shares[key]).items():
            if record := records.get(pk):
                if share.limit is not None:
                    record["limits"][key] = share.limit
                    if priority_class and share.limit:
                        record["classes"][priority_class] = True
                if share.guarantee:
                    record["guarantees"][key] = share.guarantee
                if promised := policy.shares[key][pk].guarantee:
                    record["promised"][key] = promised
    pack = msgpack.Packer().pack
    return {str(pk): pack(record) for pk, record in records.items()}


def _differences(held: dict[str, bytes], wanted: dict[str, bytes]) -> dict[str, bytes]:
    changed = {key: record for key, record in wanted.items() if held.get(key) != record}
    return changed | {key: b"" for key in held if key not in wanted}


# By ledger: the stamp that this process last wrote, and what it left there. While that stamp stands, so do they.
_last_written: dict[str, tuple[str, list[dict[str, bytes]]]] = {}


def _held(ledger: Ledger, stamp: str) -> list[dict[str, bytes]]:
    written, records = _last_written.get(ledger.prefix, ("", []))
    if written == stamp:
        return records
    pipeline = ledger.redis.pipeline(transaction=False)
    for key in ("tenants", "namespaces", "nodes"):
        pipeline.hgetall(ledger.prefix + key)
    return [{key.decode(): record for key, record in part.items()} for part in pipeline.execute()]


@lru_cache(maxsize=2**15)
def _owner_record(tenant: int, closed: bool) -> bytes:
    return msgpack.packb({"tenant": str(tenant), "closed": closed})


def write(ledger: Ledger, read: Callable[[], Policy]) -> None:
    """Make the ledger hold what `read` gives. Only differences are written, all in one step.

    The stamp is taken before `read` is called and must be unchanged at the write, so a slow writer can never put
    older figures over newer ones.
    """
    while True:
        stamp = ledger.begin()["stamp"]
        held, policy = _held(ledger, stamp), read()
        wanted = [
            _tenant_records(policy),
            {name: _owner_record(*owner) for name, owner in policy.namespaces.items() if owner[0] in policy.tenants},
            {name: holder.encode() for name, holder in policy.nodes.items()},
        ]
        meta = {"stamp": secrets.token_hex(8)}
        if policy.is_part:
            wanted = [held[0] | wanted[0], held[1] | wanted[1], held[2]]
        else:
            meta |= policy.meta | {"valid_until": str(min(policy.changes_at).timestamp()) if policy.changes_at else ""}
        parts = (*map(_differences, held, wanted), meta)
        if ledger.run("place", stamp, *(msgpack.packb(part, use_bin_type=False) for part in parts)):
            _last_written[ledger.prefix] = meta["stamp"], wanted
            return


def owners(ledger: Ledger, names: list[str]) -> dict[str, Owner]:
    """Whom the ledger counts each of these namespaces against."""
    records = zip(names, ledger.redis.hmget(ledger.prefix + "namespaces", names), strict=True)
    unpacked = {name: msgpack.unpackb(record) for name, record in records if record}
    return {name: Owner(int(record["tenant"]), record["closed"]) for name, record in unpacked.items()}
