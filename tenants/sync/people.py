"""Removing the service accounts of people who were offboarded, which ends their tokens at once."""

from tenants.clusters import adapter, labels
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.namespaces.manifests import account_name
from tenants.org.models import User


def prune_accounts(cluster: Cluster) -> None:
    api, row = api_of(cluster), Cluster.objects.filter(pk=cluster.pk)
    # Cleared first, so that a departure during the work asks again.
    row.update(people_changed=False)
    try:
        accounts = api.all(adapter.SERVICE_ACCOUNT, labels.PEOPLE_NAMESPACE, labelSelector=labels.MANAGED)
        present = set(map(account_name, User.objects.filter(is_active=True).values_list("key", flat=True)))
        for name in {account["metadata"]["name"] for account in accounts} - present:
            api.delete(adapter.SERVICE_ACCOUNT, name, labels.PEOPLE_NAMESPACE)
    except Exception:
        row.update(people_changed=True)
        raise
