"""Keeping the ledger's count of one kind true."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import product

from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError, Kind, Kubernetes
from tenants.clusters.labels import Object
from tenants.quota import sizes
from tenants.quota.ledger import counter
from tenants.quota.ledger.counter import Counter, Sighting
from tenants.quota.resources import CLAIMS, PODS, SERVICES
from tenants.sync.topics.base import Tap

# Counted on every cluster, limited or not, so that people can see what they use before anyone sets a figure.
ALWAYS = {PODS: adapter.POD, CLAIMS: adapter.CLAIM, SERVICES: adapter.SERVICE}
# Events are gathered for this long and settled together, which costs Redis and this process a tenth as much.
GATHER_SECONDS = 0.05


class Counting:
    """A listener for `follow`. `run` must be running in a second thread."""

    def __init__(self, api: Kubernetes, ledger: Counter, kind: str, taps: Collection[Tap] = ()) -> None:
        self.api, self.ledger, self.kind, self.taps = api, ledger, kind, taps
        self.source: Kind | str = ALWAYS.get(kind, kind)
        self.stop = threading.Event()
        self._lock = threading.Lock()  # keeps sightings reaching the ledger in the order that they were made
        self._arrived = threading.Event()
        self._gathered: list[Sighting] = []
        self._in_grace: dict[str, tuple[float, Sighting]] = {}  # by UID: when it stops counting, and as what

    def _sighting(self, found: Object) -> Sighting:
        now, uid = time.time(), found["metadata"]["uid"]
        if self.kind == PODS and (deadline := sizes.counts_until(found)) and deadline > now:
            self._in_grace[uid] = deadline, counter.present(PODS, found, deadline)
        else:
            self._in_grace.pop(uid, None)
        return counter.present(self.kind, found, now)

    def listed(self, pages: Iterable[list[Object]]) -> None:
        """A recount. `pages` is lazy, so the list begins only once nothing from before a loss can be in flight."""
        while self.ledger.seconds_until_settled():
            if self.stop.wait(0.2):
                return
        with self._lock:
            self._flush()
            self._in_grace.clear()
            uids: set[str] = set()
            for tap in self.taps:
                tap.list_began()
            for page in pages:
                if self.stop.is_set():
                    return
                self.ledger.settle(self.kind, map(self._sighting, page))
                uids.update(found["metadata"]["uid"] for found in page)
                for found, tap in product(page, self.taps):
                    tap.saw(found, deleted=False)
            self.ledger.finish_recount(self.kind, uids)
            for tap in self.taps:
                tap.list_ended()

    def changed(self, found: Object, deleted: bool) -> None:
        with self._lock:
            if deleted:
                self._in_grace.pop(found["metadata"]["uid"], None)
            self._gathered.append(counter.gone(found) if deleted else self._sighting(found))
        self._arrived.set()
        for tap in self.taps:
            tap.saw(found, deleted)

    def broke(self, error: ClusterError) -> None:
        for tap in self.taps:
            tap.went_blind()
        if error.status in (403, 404):
            self.ledger.stop_counting(self.kind, str(error))

    def run(self) -> None:
        while not self.stop.is_set():
            if self._arrived.wait(0.5):
                time.sleep(GATHER_SECONDS)
                self._arrived.clear()
            with self._lock:
                now = time.time()
                over = [uid for uid, (deadline, _) in self._in_grace.items() if deadline <= now]
                self._gathered += [self._in_grace.pop(uid)[1] for uid in over]
                self._flush()

    def _flush(self) -> None:
        gathered, self._gathered = self._gathered, []
        if not self.stop.is_set():
            self.ledger.settle(self.kind, gathered)

    def release_unused(self) -> None:
        """Free old reservations that a direct read shows did not happen. No timer does: the read must succeed."""
        asked_before = self.ledger.now() - counter.RESERVATION_SECONDS
        names = defaultdict(list)
        for namespace, name in self.ledger.reserved_before(self.kind, asked_before):
            names[namespace].append(name)
        if not names:
            return
        kind = self.api.discover(self.source) if isinstance(self.source, str) else self.source
        for namespace, old in names.items():
            only = {"fieldSelector": f"metadata.name={old[0]}"} if len(old) == 1 else {}
            live = {found["metadata"]["name"]: found for found in self.api.all(kind, namespace, **only)}
            self.ledger.settle(
                self.kind, (counter.read_later(namespace, name, live.get(name), asked_before) for name in old)
            )
