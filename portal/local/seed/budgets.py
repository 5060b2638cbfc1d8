"""The sample university's rates, grants and months of spending, all made up."""

from tenants.clusters.models import Cluster


def plant(cluster: Cluster) -> None:
    pass
