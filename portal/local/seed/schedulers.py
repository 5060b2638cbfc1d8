"""What the demo's cluster has switched on."""

from tenants.clusters.models import Cluster


def plant(cluster: Cluster) -> None:
    pass
