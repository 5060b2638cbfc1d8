"""Keeping samples of use, for the charts."""

from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import Max

from tenants.clusters.models import Cluster
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.quota.models import UsageSample
from tenants.quota.sizes import Size

STEP = timedelta(minutes=5)
KEPT_FOR = timedelta(days=90)


def latest(cluster: Cluster) -> dict[int, Size]:
    newest = UsageSample.objects.filter(cluster=cluster).values("tenant").annotate(last=Max("pk")).values("last")
    return dict(UsageSample.objects.filter(pk__in=newest).values_list("tenant", "used"))


@transaction.atomic
def record(cluster: Cluster, used: dict[int, Size], now: datetime) -> None:
    """A later figure within the same step replaces the earlier one, which bounds the table's growth."""
    lock_tree()
    at = datetime.fromtimestamp(now.timestamp() // STEP.seconds * STEP.seconds, UTC)
    samples = [
        UsageSample(tenant_id=pk, cluster=cluster, at=at, used=used[pk])
        for pk in Tenant.objects.filter(pk__in=used).values_list("pk", flat=True)
    ]
    UsageSample.objects.bulk_create(
        samples, update_conflicts=True, unique_fields=["tenant", "cluster", "at"], update_fields=["used"]
    )


def forget_old(cluster: Cluster, now: datetime) -> None:
    """Each tenant's last old sample stays: it says what was in use at the start of what is kept."""
    old = UsageSample.objects.filter(cluster=cluster, at__lt=now - KEPT_FOR)
    old.exclude(pk__in=old.values("tenant").annotate(last=Max("pk")).values("last")).delete()
