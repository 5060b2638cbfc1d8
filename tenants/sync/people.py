"""Removing the service accounts of people who were offboarded, which ends their tokens at once."""

from tenants.clusters import adapter, labels
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.namespaces.manifests import account_name
from tenants.org.models import User


def prune_accounts(cluster: Cluster) -> None:
    api = api_of(cluster)
    accounts = api.all(adapter.SERVICE_ACCOUNT, labels.PEOPLE_NAMESPACE, labelSelector=labels.MANAGED)
    present = set(map(account_name, User.objects.filter(is_active=True).values_list("key", flat=True)))
    for name in {account["metadata"]["name"] for account in accounts} - present:
        api.delete(adapter.SERVICE_ACCOUNT, name, labels.PEOPLE_NAMESPACE)
    # Last, so that a worker that dies here leaves the work to be done. A departure meanwhile leaves it too.
    Cluster.objects.filter(pk=cluster.pk, departures=cluster.departures).update(departures=0)
