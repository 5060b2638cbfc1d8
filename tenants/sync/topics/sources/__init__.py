"""How sources take part in syncing."""

from collections.abc import Collection
from datetime import datetime

from tenants.clusters.models import Cluster
from tenants.namespaces.models import Namespace
from tenants.sources.gitlab import deploy
from tenants.sources.models import Link
from tenants.sync.topics.base import Extras, Topic
from tenants.sync.topics.sources import tasks


class Sources(Topic):
    def extras(self, cluster: Cluster, rows: Collection[Namespace], now: datetime) -> dict[int, Extras]:
        # Taking roles away is not enough: the group's members would still inherit theirs.
        held = Link.objects.filter(namespace__in=[row.pk for row in rows]).exclude(held="")
        return {pk: Extras(closed=True) for pk in held.values_list("namespace", flat=True)}

    def sweep(self, now: datetime) -> None:
        tasks.wake_what_is_due(now)
        deploy.end_lapsed(now)
