"""Reads: a cluster's scheduler, its fairness, and the exports."""

import base64
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from tenants.clusters import certificates
from tenants.clusters.encryption import unseal
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.namespaces.models import Mode, Namespace, Namespaces
from tenants.org.access import Actor, require_operator
from tenants.org.models import Tenant, lineage_of
from tenants.quota import shares
from tenants.schedulers import fairness, kueue, tree
from tenants.schedulers.models import Extender, Fairness, Queueing, Scheduler
from tenants.schedulers.writing import written
from tenants.schedulers.yunikorn import queues

# At this weight the extender never outvotes a pod's preference for its tenant's own nodes.
EXTENDER_WEIGHT = 2
MOST_LISTED = 50


def queueing_of(cluster: Cluster) -> Queueing:
    """Unsaved where no scheduler was ever chosen."""
    return Queueing.objects.filter(cluster=cluster).first() or Queueing(cluster=cluster, wanted=0)


def fairness_of(cluster: Cluster) -> Fairness:
    return Fairness.objects.filter(cluster=cluster).first() or Fairness(cluster=cluster, wanted=0)


def outside_queues(row: Queueing) -> list[tuple[str, int]]:
    """The namespaces with most pods that the scheduler does not count, and how many each has."""
    return sorted(row.outside.items() if row.steering else (), key=lambda pair: (-pair[1], pair[0]))[:MOST_LISTED]


def queued_namespaces(cluster: Cluster) -> Namespaces:
    """Those that get a queue. An observed one gets none, as nothing in it may be held back."""
    return Namespace.objects.filter(cluster=cluster, mode=Mode.ENFORCE, is_foreign=False)


def tree_of(cluster: Cluster, now: datetime, namespaces: dict[str, int] | None = None) -> tree.Branch:
    owners = queued_namespaces(cluster).values_list("name", "tenant") if namespaces is None else namespaces.items()
    tenants = [(lineage_of(path), slug) for path, slug in Tenant.objects.values_list("path", "slug")]
    return tree.grow(tenants, shares.load(cluster, now), owners)


def parent_queues(cluster: Cluster, scheduler: str) -> dict[str, str]:
    """By namespace: the path of its tenant's queue in YuniKorn. Empty in Kueue, where a queue survives a move."""
    rows = queued_namespaces(cluster)
    if scheduler != Scheduler.YUNIKORN:
        return dict.fromkeys(rows.values_list("name", flat=True), "")
    slugs = dict(Tenant.objects.values_list("pk", "slug"))
    return {
        name: queues.path_of(slugs.get(pk, "") for pk in lineage_of(path)[1:])
        for name, path in rows.values_list("name", "tenant__path")
    }


def export(actor: Actor, cluster: Cluster, scheduler: str) -> str:
    """The YAML that would be pushed, whether or not the cluster runs that scheduler."""
    require_operator(actor, writing=False)
    root = tree_of(cluster, timezone.now())
    if scheduler == Scheduler.KUEUE:
        return kueue.export(root, cluster.scarce)
    return queues.export(root, queueing_of(cluster).kept or queues.BUILT_IN)


def fairness_objects(cluster: Cluster, level_shares: int) -> list[Object]:
    others = cluster.other_namespaces.filter(was_ours=False).values_list("name", flat=True)
    return fairness.objects(level_shares, [*others, *cluster.platform_namespaces], oidc=bool(cluster.oidc_client_id))


def has_extender(cluster: Cluster) -> bool:
    return Extender.objects.filter(cluster=cluster).exists()


def extender_configuration(extender: Extender) -> str:
    """For kube-scheduler's `--config`. It holds the extender's secret."""
    authority = certificates.authority(settings.TENURE_TLS_DIR)
    entry = {
        "urlPrefix": f"{settings.TENURE_ADMISSION_URL}/extender/{extender.cluster}/{unseal(extender.sealed_secret)}",
        "prioritizeVerb": "prioritize",
        "weight": EXTENDER_WEIGHT,
        "nodeCacheCapable": True,
        "ignorable": True,
        "httpTimeout": "1s",
        "enableHTTPS": True,
        "tlsConfig": {"caData": base64.b64encode(authority.encode()).decode()},
    }
    kind = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return written(kind | {"extenders": [entry]})
