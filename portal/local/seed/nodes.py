"""The sample university's owned nodes and leases, all made up."""

from tenants.clusters.adapter import Kubernetes
from tenants.clusters.models import Cluster


def plant(cluster: Cluster, admin: Kubernetes) -> None:
    pass
