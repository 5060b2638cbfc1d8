"""Which resources are worth offering to someone who picks one."""

from tenants.clusters.models import Cluster
from tenants.org import queries as org
from tenants.org.access import Actor
from tenants.quota.models import Allocation
from tenants.quota.resources import USUAL, in_order, scoped


def known_keys(actor: Actor, cluster: Cluster) -> list[str]:
    """The usual ones, the cluster's scarce ones, and any that a tenant which the actor sees has quota for."""
    rows = Allocation.objects.filter(cluster=cluster).exclude(resource__in=USUAL, priority_class="")
    allocated = rows.filter(tenant__in=org.tenants(actor)).values_list("resource", "priority_class").distinct()
    return sorted({*USUAL, *cluster.scarce, *(scoped(*pair) for pair in allocated)}, key=in_order)
