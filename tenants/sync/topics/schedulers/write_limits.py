"""Having admission asked about writes, in just the namespaces whose tenants have a limit on them."""

from collections.abc import Collection

from django.db import transaction
from django.utils import timezone

from tenants.clusters import webhooks
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.namespaces.models import Mode, Namespace
from tenants.org.models import Tenant
from tenants.org.pushes import needs_push
from tenants.quota.models import Allocation, Source
from tenants.quota.resources import WRITES
from tenants.schedulers.models import WriteLimited
from tenants.schedulers.names import WRITES_LIMITED
from tenants.sync.topics.base import Extras
from tenants.sync.topics.schedulers.steering import MAYBE_A_TENANT


def _limited(cluster: Cluster) -> list[int]:
    return WriteLimited.objects.filter(cluster=cluster).values_list("tenants", flat=True).first() or []


def hooks(cluster: Cluster) -> list[Object]:
    if not _limited(cluster):
        return []
    # No other subresource, so evictions and the status that controllers write are never counted.
    everything = {"apiGroups": ["*"], "apiVersions": ["*"], "scope": "Namespaced", "operations": ["CREATE", "UPDATE"]}
    rules = [everything | {"resources": [resources]} for resources in ("*", "*/scale")]
    namespaces = webhooks.selecting(Mode.ENFORCE.value, **{WRITES_LIMITED: "true"})
    return [webhooks.webhook(cluster, "writes", "writes", namespaces, rules, condition=MAYBE_A_TENANT, fail_open=True)]


def label(cluster: Cluster, rows: Collection[Namespace], extras: dict[int, Extras]) -> None:
    limited = set(_limited(cluster))
    for row in rows:
        if not limited.isdisjoint(row.tenant.lineage):
            extras.setdefault(row.pk, Extras()).labels[WRITES_LIMITED] = "true"


def follow_quota() -> None:
    """Relabel the namespaces under each tenant that has gained or lost its limit."""
    told = {row.cluster_id: set(row.tenants) for row in WriteLimited.objects.all()}
    limited: dict[int, set[int]] = {cluster: set() for cluster in told}
    limits = Allocation.objects.in_force(timezone.now()).filter(resource=WRITES, source=Source.DELEGATED)
    for cluster, tenant in limits.filter(priority_class="").exclude(limit=None).values_list("cluster", "tenant"):
        limited.setdefault(cluster, set()).add(tenant)
    for cluster, tenants in limited.items():
        if changed := tenants ^ told.get(cluster, set()):
            with transaction.atomic():
                WriteLimited.objects.update_or_create(cluster_id=cluster, defaults={"tenants": sorted(tenants)})
                for top in Tenant.objects.filter(pk__in=changed):
                    needs_push(top)
