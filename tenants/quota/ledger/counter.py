"""The observer's side of the ledger: confirm, release and recount."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import msgpack
import orjson

from tenants.quota.ledger.connection import Ledger
from tenants.quota.sizes import Object, size_of

# An API server can store an object up to 34 s after admission said yes.
IN_FLIGHT_SECONDS = 35
RESERVATION_SECONDS = 60
# Redis answers nobody while a script runs, so each is kept to a few milliseconds.
BATCH = 100

Sighting = dict[str, Any]


class LedgerLost(Exception):
    """Redis restarted or was emptied, or another observer took over: what this counter knows is out of date."""


def _identity(found: Object) -> Sighting:
    metadata = found["metadata"]
    return {key: metadata[key] for key in ("namespace", "name", "uid")} | {"version": int(metadata["resourceVersion"])}


def present(kind: str, found: Object, now: float) -> Sighting:
    return _identity(found) | {"size": size_of(kind, found, now)}


def gone(found: Object) -> Sighting:
    return _identity(found)


def read_later(namespace: str, name: str, found: Object | None, asked_before: float) -> Sighting:
    """What a direct read showed, long after the reservations up to `asked_before` could last have been stored."""
    return (_identity(found) if found else {"namespace": namespace, "name": name}) | {"asked_before": asked_before}


class Counter:
    """Writes only within the epoch that it was made in, and while `turn` is the token in the `observer` key."""

    def __init__(self, ledger: Ledger, turn: str = "") -> None:
        self.ledger, self.turn = ledger, turn
        self.meta = ledger.begin()

    def now(self) -> float:
        """By Redis's clock, which is the one that stamps reservations."""
        seconds, microseconds = self.ledger.redis.time()
        return seconds + microseconds / 1e6

    def seconds_until_settled(self) -> float:
        """After a loss, how long until nothing that admission allowed before it can still be in flight."""
        return max(0, float(self.ledger.begin()["lost_at"]) + IN_FLIGHT_SECONDS - self.now())

    def declare_nothing_in_flight(self) -> None:
        """For a cluster that admission has never answered, or whose API server has restarted since it did."""
        self.note(lost_at="0")

    def note(self, **meta: str) -> None:
        """Set fields of `meta`; an empty value removes. With none, it only checks the epoch."""
        self._run("", [], meta)

    def settle(self, kind: str, sightings: Iterable[Sighting]) -> None:
        rest = iter(sightings)
        while batch := list(itertools.islice(rest, BATCH)):
            self._run(kind, batch, {})

    def finish_recount(self, kind: str, listed: set[str]) -> None:
        """Drop what was seen before and is not among the listed UIDs. Unconfirmed reservations all stay."""
        self.settle(kind, list(self._missing(kind, listed)))
        self.note(**{f"counted:{kind}": "1", f"problem:{kind}": ""})

    def stop_counting(self, kind: str, problem: str = "") -> None:
        self.note(**{f"counted:{kind}": "", f"problem:{kind}": problem})

    def forget(self, kind: str) -> None:
        """For a kind that nothing limits any more."""
        self.stop_counting(kind)
        self.settle(kind, list(self._missing(kind, None)))

    def reserved_before(self, kind: str, moment: float) -> list[tuple[str, str]]:
        """The namespace and name of entries with a reservation that old."""
        fields = self.ledger.redis.zrangebyscore(f"{self.ledger.prefix}reserved:{kind}", "-inf", moment)
        return [(namespace, name) for namespace, _, name in (field.decode().partition("/") for field in fields)]

    def news(self) -> object:
        """Differs from the last whenever the tree or any usage has changed, or a refusal has come."""
        pipeline = self.ledger.redis.pipeline(transaction=False)
        pipeline.hmget(self.ledger.prefix + "meta", "stamp", "changes")
        pipeline.llen(self.ledger.prefix + "refusals")
        return pipeline.execute()

    def take_refusals(self) -> list[dict[str, Any]]:
        return [orjson.loads(row) for row in self.ledger.redis.lpop(self.ledger.prefix + "refusals", 2000) or ()]

    def _missing(self, kind: str, listed: set[str] | None) -> Iterator[Sighting]:
        for field, packed in self.ledger.redis.hscan_iter(f"{self.ledger.prefix}entries:{kind}", count=1000):
            namespace, _, name = field.decode().partition("/")
            for uid, claim in msgpack.unpackb(packed).items():
                if listed is None or ("seen" in claim and uid not in listed):
                    yield {"namespace": namespace, "name": name, "uid": uid}

    def _run(self, kind: str, sightings: list[Sighting], meta: dict[str, str]) -> None:
        packed = msgpack.packb(sightings), msgpack.packb(meta)
        if not self.ledger.run("settle", self.meta["epoch"], kind, *packed, self.turn):
            raise LedgerLost
