"""A cluster's whole tree at one moment, for working out what a change does to it."""

from dataclasses import dataclass

from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.org.errors import RuleBroken, Unavailable
from tenants.org.models import Tenant, lineage_of
from tenants.quota import rules, shares
from tenants.quota.ledger import reader
from tenants.quota.ledger.reader import Reading
from tenants.quota.quantities import readable
from tenants.quota.resources import title
from tenants.quota.rules import Count, Lineage


@dataclass
class Layout:
    shares: shares.SharesByKey
    owners: dict[str, Lineage]  # by namespace

    @classmethod
    def of(cls, cluster: Cluster) -> "Layout":
        rows = cluster.namespaces.exclude(uid="").values_list("name", "tenant__path")
        return cls(shares.load(cluster, timezone.now()), {name: lineage_of(path) for name, path in rows})

    def counts(self, key: str, reading: Reading) -> dict[int, Count]:
        """From each namespace's own use, not the ledger's sums, which may not have heard of the last move yet."""
        usage = ((owner, reading.in_namespace.get(name, {}).get(key, 0)) for name, owner in self.owners.items())
        return rules.counts(rules.effective(self.shares.get(key, {})), usage)


def check_room(cluster: Cluster, before: Layout, after: Layout, gaining: Lineage) -> None:
    """Raise if a move takes one of the tenants that gain something past its limit. The nearest is named."""
    limited = [
        key
        for key, figures in after.shares.items()
        if any(figures[pk].limit is not None for pk in gaining if pk in figures)
    ]
    if not limited or before.owners == after.owners:
        return
    reading = reader.read(cluster.name, namespaces=after.owners)
    for key in limited:
        if not reading.counts(key):
            raise Unavailable(
                f"Use on {cluster} is being recounted, so room for the move cannot be checked. Retry shortly."
            )
        counted = after.counts(key, reading)
        gainers = {pk: after.shares[key][pk] for pk in reversed(gaining) if pk in after.shares[key]}
        for pk in rules.overfilled(gainers, before.counts(key, reading), counted):
            used, load = counted[pk]
            raise RuleBroken(
                f"{title(key)} on {cluster}: there is no room in {Tenant.objects.get(pk=pk)}. "
                f"Its limit is {readable(key, after.shares[key][pk].limit or 0)}, "
                f"and {readable(key, used)} would be in use"
                + (f", with {readable(key, load - used)} more guaranteed." if load > used else ".")
            )
