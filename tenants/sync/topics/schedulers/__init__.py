"""How schedulers take part in syncing."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import F, Q

from tenants.clusters.encryption import unseal
from tenants.clusters.models import Cluster
from tenants.clusters.webhooks import Hooks
from tenants.namespaces.models import Namespace
from tenants.quota.ledger import layout
from tenants.quota.ledger.policy import Policy
from tenants.schedulers import queries
from tenants.schedulers.models import Extender, Fairness, Queueing
from tenants.sync.topics.base import Extras, Observing, Topic
from tenants.sync.topics.schedulers import fair_shares, queueing, steering, write_limits
from tenants.sync.topics.schedulers.measuring import Measuring
from tenants.sync.topics.schedulers.watching import Watching


class Schedulers(Topic):
    def shape(self, cluster: Cluster, policy: Policy, now: datetime) -> None:
        steering.shape(queries.queueing_of(cluster), policy)
        extender = Extender.objects.filter(cluster=cluster).first()
        policy.meta["extender"] = layout.digest(unseal(extender.sealed_secret)) if extender else ""

    def webhooks(self, cluster: Cluster) -> Hooks:
        validating, mutating = steering.hooks(cluster, queries.queueing_of(cluster))
        return Hooks(validating + write_limits.hooks(cluster), mutating)

    def extras(self, cluster: Cluster, rows: Collection[Namespace], now: datetime) -> dict[int, Extras]:
        found = steering.extras(queries.queueing_of(cluster), rows)
        write_limits.label(cluster, rows, found)
        return found

    def tree_changed(self) -> None:
        Queueing.objects.exclude(scheduler="").update(wanted=F("wanted") + 1)
        write_limits.follow_quota()

    def is_due(self, cluster: Cluster, now: datetime) -> bool:
        return fair_shares.is_due(cluster, now) or queueing.is_due(cluster, now)

    def push(self, cluster: Cluster) -> None:
        fair_shares.push(cluster)
        queueing.push(cluster)

    def leave(self, cluster: Cluster) -> bool:
        Fairness.objects.filter(cluster=cluster, enabled=True).update(enabled=False, wanted=F("wanted") + 1, digest="")
        Queueing.objects.filter(~Q(scheduler=""), cluster=cluster).update(scheduler="", wanted=F("wanted") + 1)
        self.push(cluster)
        return queries.fairness_of(cluster).in_sync and not queries.queueing_of(cluster).holder

    def observe(self, session: Observing) -> None:
        Watching(session).start()
        Measuring(session).start()
