"""The observer's part: drift in what this topic wrote, and the pods that are outside their queues."""

import threading
from collections import Counter
from collections.abc import Iterable

from django.db import transaction

from tenants.clusters import labels
from tenants.clusters.adapter import Kind
from tenants.clusters.following import Mirror
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster, Webhooks
from tenants.org.locks import lock_tree
from tenants.org.pushes import needs_push
from tenants.quota.resources import PODS
from tenants.schedulers import fairness, kueue, names, queries
from tenants.schedulers.models import Queueing, Scheduler
from tenants.schedulers.yunikorn.live import CONFIG_MAP, CONFIGS
from tenants.sync.topics.base import Observing
from tenants.sync.topics.schedulers import attempts, fair_shares

ROUND_SECONDS = 1


def _edition(found: Object) -> tuple[str, object]:
    """Changes with the object's content, and not with its status."""
    metadata = found["metadata"]
    return metadata["uid"], metadata.get("generation") or metadata["resourceVersion"]


class Stamps:
    """A tap on pods: how many in each namespace hold compute, by stamp and by whether YuniKorn schedules them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pods: dict[str, tuple[str, str, bool]] = {}
        self.complete, self.changes = False, 0

    def list_began(self) -> None:
        with self._lock:
            self._pods, self.complete = {}, False

    def saw(self, found: Object, deleted: bool) -> None:
        metadata = found["metadata"]
        with self._lock:
            self.changes += 1
            if deleted or found.get("status", {}).get("phase") in ("Succeeded", "Failed"):
                self._pods.pop(metadata["uid"], None)
            else:
                by_yunikorn = found["spec"].get("schedulerName") == names.YUNIKORN
                stamp = labels.labels_of(found).get(names.STAMP, "")
                self._pods[metadata["uid"]] = metadata["namespace"], stamp, by_yunikorn

    def list_ended(self) -> None:
        self.complete, self.changes = True, self.changes + 1

    def went_blind(self) -> None:
        self.complete = False

    def counted(self) -> Counter[tuple[str, str, bool]] | None:
        with self._lock:
            return Counter(self._pods.values()) if self.complete else None


class Watching:
    def __init__(self, session: Observing) -> None:
        self.session, self.stamps = session, Stamps()
        self._mirrors: dict[Kind, Mirror] = {}
        self._looked_at: object = None
        self._scarce: list[str] = []

    def start(self) -> None:
        self.session.tap(PODS, self.stamps)
        self.session.repeat(self._look, ROUND_SECONDS)

    def _has_changed(self, kinds: Iterable[Kind], namespace: str = "", **selectors: str) -> bool:
        """A kind is followed from when it is first asked about, which counts as a change: nobody was watching."""
        changed = False
        for kind in kinds:
            if kind not in self._mirrors:
                self._mirrors[kind], changed = Mirror(_edition), True
                self.session.follow(kind, self._mirrors[kind], **selectors)
            changed |= any(namespace in ("", where) for where, _ in self._mirrors[kind].take_changes())
        return changed

    def _look(self) -> None:
        cluster = self.session.cluster
        fair, row = queries.fairness_of(cluster), queries.queueing_of(cluster)
        if fair.enabled:
            # The objects name other namespaces, which come and go with no write of ours.
            outdated = fair.in_sync and fair.digest != attempts.digest(fair_shares.wanted(cluster, fair))
            if self._has_changed(fairness.KINDS.values(), labelSelector=labels.MANAGED) or outdated:
                attempts.distrust(fair)
        if row.holder == Scheduler.KUEUE:
            # A ClusterQueue lists each kind of device that the cluster has.
            if self._has_changed(kueue.KINDS.values(), labelSelector=labels.MANAGED) or cluster.scarce != self._scarce:
                attempts.distrust(row)
            self._scarce = cluster.scarce
        elif row.holder and self._has_changed(
            [CONFIG_MAP], row.yunikorn_namespace, fieldSelector=f"metadata.name={CONFIGS}"
        ):
            attempts.distrust(row)
        if row.steering:
            self._count_outside(cluster, row)

    def _count_outside(self, cluster: Cluster, row: Queueing) -> None:
        proved = cluster.webhooks == Webhooks.ENFORCING and cluster.proved and cluster.proved_at
        if not (row.counted or (proved and row.steering_since and proved > row.steering_since)):
            return
        moment = self.stamps.changes, row.wanted, row.steering, row.counted
        if moment == self._looked_at or (pods := self.stamps.counted()) is None:
            return
        ours = set(cluster.namespaces.filter(is_foreign=False).values_list("name", flat=True))
        parents, outside = queries.parent_queues(cluster, row.holder), Counter[str]()
        for (namespace, stamp, by_yunikorn), count in pods.items():
            is_stamped = namespace in parents and stamp == names.stamp(row.steering, parents[namespace], namespace)
            if namespace in ours and not (is_stamped and (by_yunikorn or row.holder == Scheduler.KUEUE)):
                outside[namespace] += count
        if outside != row.outside or not row.counted:
            with transaction.atomic():
                lock_tree()
                unchanged = Queueing.objects.filter(pk=row.pk, wanted=row.wanted, steering_since=row.steering_since)
                if not unchanged.update(outside=outside, counted=True):
                    return
                if outside.keys() != row.outside.keys() or not row.counted:
                    needs_push()
        self._looked_at = moment
