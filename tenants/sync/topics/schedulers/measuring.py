"""The observer's reading of metrics.k8s.io, and its note of the pods too new to show there."""

import time
from collections import deque
from datetime import datetime

from tenants.clusters import adapter
from tenants.clusters.adapter import Kind
from tenants.clusters.following import Mirror
from tenants.clusters.labels import Object
from tenants.quota import sizes
from tenants.quota.resources import PODS
from tenants.schedulers import measured, queries
from tenants.sync.topics.base import Observing

NODE_METRICS = Kind("metrics.k8s.io/v1beta1", "NodeMetrics", "nodes")
POD_METRICS = Kind(NODE_METRICS.api_version, "PodMetrics", "pods")
MEASURE_SECONDS = 15  # as often as metrics-server measures
MOST_WAITING = 5000


def _bound_at(pod: Object) -> float:
    conditions = pod.get("status", {}).get("conditions", ())
    times = [c.get("lastTransitionTime") for c in conditions if c["type"] == "PodScheduled" and c["status"] == "True"]
    return datetime.fromisoformat(next(filter(None, times), pod["metadata"]["creationTimestamp"])).timestamp()


class Measuring:
    """Also a tap on pods. On a cluster that serves no metrics it costs one call every 15 s."""

    def __init__(self, session: Observing) -> None:
        self.session = session
        self._nodes: Mirror | None = None
        self._bound: deque[tuple[Object, bool]] = deque(maxlen=MOST_WAITING)
        self._due = 0.0

    def start(self) -> None:
        self.session.tap(PODS, self)
        self.session.repeat(self._measure, 1)
        self.session.repeat(self._note_placed, 0.5)

    def list_began(self) -> None:
        pass

    list_ended = went_blind = list_began

    def saw(self, found: Object, deleted: bool) -> None:
        if (
            self._nodes
            and found["spec"].get("nodeName")
            and time.time() - _bound_at(found) < measured.JUST_PLACED_SECONDS
        ):
            self._bound.append((found, deleted))

    def _note_placed(self) -> None:
        placed = {}
        for _ in range(len(self._bound)):
            pod, deleted = self._bound.popleft()
            size = {} if deleted else sizes.size_of(PODS, pod, time.time())
            asked = {resource: size.get(resource, 0) for resource in measured.RESOURCES}
            placed[pod["metadata"]["uid"]] = measured.Placed(pod["spec"]["nodeName"], asked, _bound_at(pod))
        if placed and queries.has_extender(self.session.cluster):
            measured.note_placed(self.session.cluster, placed)

    def _measure(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + MEASURE_SECONDS
        with adapter.ignoring(404):
            used = {found["metadata"]["name"]: measured.size(found["usage"]) for found in self._all(NODE_METRICS)}
            if self._nodes is None:
                self._nodes = Mirror(lambda node: measured.size(node.get("status", {}).get("allocatable", {})))
                self.session.follow(adapter.NODE, self._nodes)
                self._due = 0
                return
            nodes = {name: (used[name], capacity) for (_, name), capacity in self._nodes.all().items() if name in used}
            measured.store(self.session.cluster, nodes, measured.by_namespace(self._all(POD_METRICS)))

    def _all(self, kind: Kind) -> list[Object]:
        # metrics-server has no pages, and no version to watch from.
        return self.session.api.call("GET", kind.path())["items"] or []
