"""Hearing pods or claims from the observer's watch, and writing them down in batches."""

import math
import threading
import time
from collections import deque
from typing import NamedTuple

from tenants.budgets.metering import Recorder
from tenants.budgets.sightings import READERS, Sighting
from tenants.clusters.adapter import WATCH_SECONDS
from tenants.clusters.labels import Object

FLUSH_SECONDS = 3
IDLE_SECONDS = 30  # between reports that the meter can still see, while nothing runs
SILENCE_SECONDS = WATCH_SECONDS + 5  # the longest that a dead watch can look alive


class Listed(NamedTuple):
    sightings: list[Sighting]
    at: int


class Blinded(NamedTuple):
    at: int


class MeterTap:
    """The watch's thread only gathers. What is gathered stays until it is stored, so the database may be down."""

    def __init__(self, cluster: str, kind: str) -> None:
        self._cluster, self._kind, self._read = cluster, kind, READERS[kind]
        self._lock = threading.Lock()
        self._live: dict[str, Sighting] = {}
        self._next_end: float = math.inf  # no live one's grace runs out sooner, so an idle round need not look at each
        self._listing: Listed | None = None
        self._heard_at: int | None = None  # None while blind
        self._waiting: deque[list[Sighting] | Listed | Blinded] = deque()
        self._gathered: list[Sighting] = []
        self._recorder: Recorder | None = None
        self._reported_at = 0

    def list_began(self) -> None:
        self.went_blind()
        self._listing = Listed([], int(time.time()))

    def saw(self, found: Object, deleted: bool) -> None:
        now = int(time.time())
        seen = self._read(found, now, deleted, self._listing is None)
        if self._listing is not None:
            self._listing.sightings.extend([seen] if seen else [])
            return
        with self._lock:
            self._heard_at = now
            if seen is None:
                return
            before = self._live.pop(seen.uid, None)
            if not seen.is_over:
                self._live[seen.uid] = seen
                self._next_end = min(self._next_end, seen.ends or math.inf)
            if before is None or seen.is_over or before.size != seen.size:
                self._gathered.append(seen)

    def list_ended(self) -> None:
        assert self._listing is not None
        with self._lock:
            self._live = {seen.uid: seen for seen in self._listing.sightings if not seen.is_over}
            self._next_end = 0
            self._queue(self._listing)
            self._heard_at, self._listing = self._listing.at, None

    def went_blind(self) -> None:
        with self._lock:
            if self._heard_at is not None:
                self._queue(Blinded(max(self._heard_at, int(time.time()) - SILENCE_SECONDS)))
            self._heard_at = self._listing = None

    def _queue(self, *marks: Listed | Blinded) -> None:
        if self._gathered:
            self._waiting.append(self._gathered)
        self._waiting.extend(marks)
        self._gathered = []

    def _look_again(self, moved: set[str], now: int) -> None:
        """No event announces that a pod's grace has run out, or that its namespace was adopted or moved."""
        for seen in [s for s in self._live.values() if s.namespace in moved or (s.ends and s.ends <= now)]:
            self._gathered.append(again := seen._replace(at=max(now, seen.at)))
            if again.is_over:
                del self._live[seen.uid]
        self._next_end = min((seen.ends for seen in self._live.values() if seen.ends), default=math.inf)

    def flush(self) -> None:
        now = int(time.time())
        recorder = self._recorder = self._recorder or Recorder(self._cluster, self._kind, now)
        moved = recorder.read_addresses()
        with self._lock:
            if (sighted := self._heard_at is not None) and (moved or self._next_end <= now):
                self._look_again(moved, now)
            self._queue()
            count = len(self._waiting)
            busy = count or any(recorder.meters(seen.namespace) for seen in self._live.values())
        for _ in range(count):
            match self._waiting[0]:
                case Listed(sightings, at):
                    recorder.record_list(sightings, at)
                case Blinded(at):
                    recorder.seen_until(at)
                case sightings:
                    recorder.record(sightings)
            self._waiting.popleft()
        if sighted and (busy or now - self._reported_at >= IDLE_SECONDS):
            recorder.seen_until(now)
            self._reported_at = now
