"""Keeping admission's recent refusals, so that people can look up why a controller's pods never came."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F

from tenants.clusters.models import Cluster
from tenants.namespaces.models import Refusal
from tenants.org.locks import lock_tree

KEPT_FOR = timedelta(days=30)
KEPT_PER_NAMESPACE = 50


@transaction.atomic
def store(cluster: Cluster, reports: list[dict[str, Any]]) -> None:
    """`reports` are as admission recorded them, oldest first."""
    lock_tree()
    rows = cluster.namespaces.filter(name__in={report["namespace"] for report in reports}).select_related("tenant")
    for namespace in rows:
        repeats: dict[tuple[str, bool], list[dict[str, Any]]] = {}
        for report in reports:
            if report["namespace"] == namespace.name:
                repeats.setdefault((report["message"], report["enforced"]), []).append(report)
        for (message, enforced), same in list(repeats.items())[-KEPT_PER_NAMESPACE:]:
            last = same[-1]
            latest = {
                "kind": last["kind"],
                "name": last["name"],
                "at": datetime.fromtimestamp(last["at"], UTC),
                "resource": last.get("resource", ""),
                "short_by": last.get("short_by"),
                "level_id": last.get("level") if last.get("level") in namespace.tenant.lineage else None,
            }
            known = namespace.refusals.filter(message=message, enforced=enforced)
            if not known.update(count=F("count") + len(same), **latest):
                namespace.refusals.create(message=message, enforced=enforced, count=len(same), **latest)
        surplus = namespace.refusals.order_by("-at").values_list("pk", flat=True)[KEPT_PER_NAMESPACE:]
        Refusal.objects.filter(pk__in=list(surplus)).delete()


def forget_old(now: datetime) -> None:
    if (old := Refusal.objects.filter(at__lt=now - KEPT_FOR)).exists():
        old.delete()
