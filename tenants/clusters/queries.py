"""Reads of the cluster registry."""

from django.db.models import QuerySet

from tenants.clusters.adapter import Kubernetes, connect
from tenants.clusters.encryption import unseal
from tenants.clusters.models import Cluster


def clusters() -> QuerySet[Cluster]:
    """Anyone signed in may know the names. Addresses, errors and health are for operators."""
    return Cluster.objects.order_by("name")


def api_of(cluster: Cluster) -> Kubernetes:
    return connect(cluster.server, cluster.ca, unseal(cluster.sealed_token))


def cluster_details(through: str) -> list[str]:
    """A cluster's columns beyond its name, to defer: a join would decode its dates and JSON anew for every row."""
    return [f"{through}__{field.name}" for field in Cluster._meta.fields if field.name not in ("id", "name")]
