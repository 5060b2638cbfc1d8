"""Taking everything of ours out of a cluster that is being detached."""

from django.utils import timezone

from tenants.clusters import adapter, install, labels
from tenants.clusters.adapter import ClusterError, Kubernetes, Unreachable
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.lifecycle import detaching
from tenants.namespaces.models import State
from tenants.sync import enforcement, namespaces, release
from tenants.sync.topics.every import TOPICS
from tenants.sync.turns import retry_time


def carry_on(cluster: Cluster) -> None:
    """Take the next step. Each can be repeated, and the registry forgets the cluster last. Raises Unreachable."""
    api = api_of(cluster)
    if batch := list(namespaces.due(cluster, timezone.now()).select_related("tenant", "profile")[: namespaces.BATCH]):
        release.carry_on(api, batch)
        return
    try:
        staying = [type(topic).__name__.lower() for topic in TOPICS if not topic.leave(cluster)]
        if stuck := cluster.namespaces.filter(state=State.FAILED).first():
            raise ClusterError(f"{stuck}: {stuck.detail}")
        if cluster.namespaces.exists():
            Cluster.objects.filter(pk=cluster.pk).update(error="", failures=0, retry_at=retry_time(0, 1))
            return
        if staying:
            # As an error, so that an operator sees it and may forget the cluster instead.
            raise ClusterError(f"Not all that Tenure made for {' and '.join(staying)} is gone yet. It keeps trying.")
        _remove_webhooks(api)
        for account in api.all(adapter.SERVICE_ACCOUNT, labels.PEOPLE_NAMESPACE, labelSelector=labels.MANAGED):
            api.delete(adapter.SERVICE_ACCOUNT, account["metadata"]["name"], labels.PEOPLE_NAMESPACE)
    except Unreachable:
        raise
    except ClusterError as error:
        enforcement.note_failure(cluster, error)
    else:
        detaching.finish(cluster)


def _remove_webhooks(api: Kubernetes) -> None:
    for kind in (adapter.MUTATING_WEBHOOKS, adapter.VALIDATING_WEBHOOKS):
        for name in (install.WEBHOOK_CONFIGURATION, install.PROBE_CONFIGURATION):
            # With the switch off they are gone already, and so is the right to delete them.
            if api.get(kind, name):
                api.delete(kind, name)
