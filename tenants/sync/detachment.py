"""Taking everything of ours out of a cluster that is being detached."""

from tenants.clusters.models import Cluster


def carry_on(cluster: Cluster) -> None:
    raise NotImplementedError
