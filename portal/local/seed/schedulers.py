"""What the demo's cluster has switched on."""

from tenants.clusters.models import Cluster
from tenants.org.access import SYSTEM
from tenants.schedulers.actions import set_fairness


def plant(cluster: Cluster) -> None:
    set_fairness(actor=SYSTEM, cluster=cluster, enabled=True)
