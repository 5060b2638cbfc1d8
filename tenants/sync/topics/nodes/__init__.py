"""How nodes take part in syncing."""

from collections.abc import Collection
from datetime import datetime

from tenants.clusters import adapter
from tenants.clusters.models import Cluster
from tenants.clusters.webhooks import Hooks
from tenants.namespaces.models import Namespace
from tenants.nodes import holders, leases, notices, placement
from tenants.quota.ledger.policy import Policy
from tenants.quota.resources import PODS
from tenants.sync.topics.base import Extras, Observing, Topic
from tenants.sync.topics.nodes import pushing, steering
from tenants.sync.topics.nodes.inventory import Inventory
from tenants.sync.topics.nodes.occupants import Occupants


class Nodes(Topic):
    def shape(self, cluster: Cluster, policy: Policy, now: datetime) -> None:
        owned = list(cluster.nodes.exclude(owner=None).only("name", "cluster", "owner", "lend_when_idle"))
        phases = holders.phases(owned, now)
        policy.nodes = {node.name: str(phases[node.pk].open_to or placement.NOBODY) for node in owned}
        policy.changes_at += [phase.until for phase in phases.values() if phase.until]
        policy.meta["dedicated"] = "1" if owned else ""
        for tenant in steering.holders_on(cluster):
            policy.marks[tenant]["holder"] = True

    def webhooks(self, cluster: Cluster) -> Hooks:
        return steering.hooks(cluster)

    def extras(self, cluster: Cluster, rows: Collection[Namespace], now: datetime) -> dict[int, Extras]:
        return steering.namespace_labels(cluster, rows)

    def tree_changed(self) -> None:
        for cluster in Cluster.objects.all():
            steering.follow(cluster)

    def is_due(self, cluster: Cluster, now: datetime) -> bool:
        return cluster.nodes.filter(due_at__lte=now).exists()

    def push(self, cluster: Cluster) -> None:
        pushing.push(cluster)

    def leave(self, cluster: Cluster) -> bool:
        return pushing.leave(cluster)

    def sweep(self, now: datetime) -> None:
        leases.close_unanswered(now)
        notices.remind(now)

    def observe(self, session: Observing) -> None:
        inventory, occupants = Inventory(session), Occupants(session)
        session.follow(adapter.NODE, inventory.seen)
        session.tap(PODS, occupants)
        session.repeat(inventory.run_once, 0.5)
        session.repeat(inventory.wake_if_due, 1, rests=False)
        session.repeat(occupants.run_once, 1)
