"""Keeping the table of nodes current, and noticing when one needs a worker."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from tenants.clusters.following import Mirror
from tenants.clusters.labels import Object
from tenants.nodes import holders, placement
from tenants.nodes.models import Node
from tenants.org.locks import lock_tree
from tenants.org.pushes import wake
from tenants.quota import sizes
from tenants.sync.topics.base import Observing


def _summary(node: Object) -> tuple[dict[str, Any], dict[str, str], list[Object]]:
    """Its own attributes as the model's fields, all its labels, and our taints. Heartbeats change none of them."""
    labels, taints = node["metadata"].get("labels", {}), node["spec"].get("taints", [])
    conditions = node.get("status", {}).get("conditions", ())
    own = {
        "present": True,
        "ready": any((c["type"], c["status"]) == ("Ready", "True") for c in conditions),
        "cordoned": node["spec"].get("unschedulable", False),
        "allocatable": sizes.allocatable_of(node),
        "own_labels": {key: value for key, value in labels.items() if "tenure.internal/" not in key},
        "own_taints": [taint for taint in taints if taint["key"] not in placement.TAINT_KEYS],
    }
    return own, labels, [taint for taint in taints if taint["key"] in placement.TAINT_KEYS]


class Inventory:
    def __init__(self, session: Observing) -> None:
        self.session = session
        self.seen = Mirror(_summary)
        self._unstored: set[str] | None = None

    def run_once(self) -> None:
        cluster = self.session.cluster
        if self.seen.ready:
            if self._unstored is None:
                self._unstored = set(cluster.nodes.values_list("name", flat=True))
            self._unstored |= {name for _, name in self.seen.take_changes()}
            if self._unstored:
                self._store(self._unstored)
                self._unstored = set()

    def wake_if_due(self) -> None:
        """The sweep would find these too, but a deadline should not wait for it."""
        cluster = self.session.cluster
        if cluster.nodes.filter(due_at__lte=timezone.now()).exists():
            wake("tenure.push_cluster", cluster.pk)

    @transaction.atomic
    def _store(self, names: set[str]) -> None:
        lock_tree()
        cluster, live, now = self.session.cluster, self.seen.all(), timezone.now()
        rows, owned_changed = {node.name: node for node in cluster.nodes.filter(name__in=names)}, False
        for name in names:
            node = rows.get(name) or Node(cluster=cluster, name=name)
            own, labels, taints = live.get(("", name), ({"present": False, "ready": False}, None, None))
            changes = {field: value for field, value in own.items() if getattr(node, field) != value}
            if labels is not None:
                marked = all(labels.get(key) == node.marks.get(key) for key in (*node.marks, *placement.TAINT_KEYS))
                if not marked or taints != placement.node_taints(node.marks):
                    changes["due_at"] = now
            elif not (node.owner_id or node.asset_tag or node.admin_labels or (node.pk and node.holdings.exists())):
                # Nobody decided anything about it, and an autoscaler can go through thousands.
                Node.objects.filter(pk=node.pk).delete()
                continue
            vars(node).update(changes)
            node.save(update_fields=changes if node.pk else None)
            owned_changed |= bool(node.owner_id and changes.keys() & {"present", "allocatable"})
        if owned_changed:
            holders.restate(cluster)
