"""Noticing that what Tenure put in a cluster has changed. Workers do the repair."""

from collections import defaultdict
from typing import NamedTuple

from django.db import transaction

from tenants.clusters import adapter, install, labels
from tenants.clusters.adapter import MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS
from tenants.clusters.following import Mirror
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.namespaces import fingerprints, manifests
from tenants.namespaces.models import Namespace, OtherNamespace
from tenants.org.locks import lock_tree
from tenants.org.pushes import wake

CHUNK = 5000
_FOLLOWED = tuple(f"{kind}/" for kind in (adapter.NAMESPACE.name, *manifests.KINDS))


class SeenNamespace(NamedTuple):
    fingerprint: str
    uid: str
    key: str | None
    ending: str  # its status, while it is being deleted


def _namespace(found: Object) -> SeenNamespace:
    metadata = found["metadata"]
    ending = str(found.get("status")) if metadata.get("deletionTimestamp") else ""
    key = labels.labels_of(found).get(labels.NAMESPACE_KEY)
    return SeenNamespace(fingerprints.stored(found), metadata["uid"], key, ending)


def is_being_pushed(row: Namespace) -> bool:
    return bool(row.release_asked_at) or (not row.in_sync and row.retry_at is None)


class Drift:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.namespaces = Mirror(_namespace)
        self.inside = {kind: Mirror(fingerprints.stored) for kind in manifests.KINDS.values()}
        self.webhooks = {kind: Mirror(labels.fingerprint) for kind in (MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS)}
        self.sources: list[tuple[adapter.Kind, Mirror, dict[str, str]]] = [
            (adapter.NAMESPACE, self.namespaces, {}),
            *(
                (kind, mirror, {"labelSelector": labels.MANAGED})
                for kind, mirror in (self.inside | self.webhooks).items()
            ),
        ]
        self._seen: dict[str, SeenNamespace] = {}
        self._contents: dict[str, dict[str, str]] = defaultdict(dict)
        self._to_check: set[str] | None = None
        self._others: dict[str, tuple[bool, str]] = {}  # whether it has our label, and its UID
        self._webhooks_differed = False

    def check(self, cluster: Cluster) -> None:
        self._check_webhooks(cluster)
        if not (self.namespaces.ready and all(mirror.ready for mirror in self.inside.values())):
            return
        if self._to_check is None:  # what went missing while nobody watched raises no event
            self._others = {row.name: (row.was_ours, row.uid) for row in cluster.other_namespaces.all()}
            self._to_check = {*cluster.namespaces.values_list("name", flat=True), *self._others}
        fresh = self._take_changes()
        # A change is looked at one round later, by when the worker that made it has recorded it.
        self._to_check, names = self._to_check | fresh, sorted(self._to_check - fresh)
        for start in range(0, len(names), CHUNK):
            self._to_check -= self._compare(names[start : start + CHUNK])

    def _check_webhooks(self, cluster: Cluster) -> None:
        mirrors = self.webhooks.values()
        live = "".join(mirror.all().get(("", install.WEBHOOK_CONFIGURATION), "-") for mirror in mirrors)
        differs = all(mirror.ready for mirror in mirrors) and cluster.proved not in ("", live)
        if differs and self._webhooks_differed:
            Cluster.objects.filter(pk=cluster.pk, proved=cluster.proved).update(proved="")
            wake("tenure.push_cluster", cluster.pk)
        self._webhooks_differed = differs

    def _take_changes(self) -> set[str]:
        changed = set()
        for (_, name), seen in self.namespaces.take_changes().items():
            changed.add(name)
            self._note(name, f"{adapter.NAMESPACE.name}/{name}", seen and seen.fingerprint)
            self._seen.pop(name, None)
            if seen:
                self._seen[name] = seen
        for kind, mirror in self.inside.items():
            for (namespace, name), fingerprint in mirror.take_changes().items():
                changed.add(namespace)
                self._note(namespace, f"{kind.name}/{name}", fingerprint)
        return changed

    def _note(self, namespace: str, key: str, fingerprint: str | None) -> None:
        contents = self._contents[namespace]
        contents.pop(key, None)
        if fingerprint:
            contents[key] = fingerprint
        if not contents:
            del self._contents[namespace]

    def _compare(self, names: list[str]) -> set[str]:
        """Gives the names that need no further look."""
        rows = {row.name: row for row in Namespace.objects.filter(cluster=self.cluster, name__in=names)}
        being_pushed = {name for name, row in rows.items() if is_being_pushed(row)}
        settled = set(names) - being_pushed
        drifted = [rows[name].pk for name in settled & rows.keys() if self._has_drifted(rows[name])]
        others = {
            name: (seen.key is not None, seen.uid)
            for name in settled
            if (seen := self._seen.get(name)) and (name not in rows or rows[name].is_foreign)
        }
        outdated = {name for name in settled if others.get(name) != self._others.get(name)}
        if drifted or outdated:
            with transaction.atomic():
                lock_tree()
                Namespace.objects.filter(pk__in=drifted).want_push(suspect=True)
                OtherNamespace.objects.filter(cluster=self.cluster, name__in=outdated).delete()
                OtherNamespace.objects.bulk_create(
                    OtherNamespace(cluster=self.cluster, name=name, was_ours=others[name][0], uid=others[name][1])
                    for name in outdated & others.keys()
                )
            self._others = {name: ours for name, ours in self._others.items() if name not in outdated} | others
        if drifted:
            wake("tenure.push_cluster", self.cluster.pk)
        return settled

    def _has_drifted(self, row: Namespace) -> bool:
        seen = self._seen.get(row.name)
        if row.is_foreign:
            return seen is None
        if (seen.uid if seen else "") != row.uid or (seen and seen.ending):
            return True
        recorded = {key: live for key, (_, live) in row.applied.items() if key.startswith(_FOLLOWED)}
        return self._contents.get(row.name, {}) != recorded
