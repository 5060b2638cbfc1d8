"""Whether a cluster has the scheduler that is asked for, and can take Tenure's queues."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from tenants.clusters.adapter import ClusterError, Unreachable
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.org.errors import RuleBroken, Unavailable
from tenants.schedulers import kueue, queries
from tenants.schedulers.models import Queueing, Scheduler
from tenants.schedulers.yunikorn import queues
from tenants.schedulers.yunikorn.live import Configuration, Rest


def homes(cluster: Cluster) -> QuerySet[Queueing, str]:
    """The namespace of YuniKorn's document, while Tenure's queues are in it. No tenant may have that."""
    in_use = Q(scheduler=Scheduler.YUNIKORN) | Q(holder=Scheduler.YUNIKORN)
    return Queueing.objects.filter(in_use, cluster=cluster).values_list("yunikorn_namespace", flat=True)


def check(row: Queueing) -> None:
    """Raises RuleBroken, or Unavailable if the cluster does not answer."""
    try:
        if row.scheduler == Scheduler.KUEUE:
            _check_kueue(row)
        elif row.scheduler == Scheduler.YUNIKORN:
            _check_yunikorn(row)
    except Unreachable as error:
        raise Unavailable(f"Tenure cannot see whether {row.cluster} has that scheduler: {error}") from None
    except ClusterError as error:
        raise RuleBroken(f"{error}. Apply Tenure's manifest to {row.cluster} again.", field="scheduler") from None


def _check_kueue(row: Queueing) -> None:
    for kind in kueue.KINDS.values():
        try:
            api_of(row.cluster).call("GET", kind.path(), limit=1)
        except ClusterError as error:
            if error.status != 404:
                raise
            missing = f"Kueue 0.15 or later is not installed: {row.cluster} serves no {kind.plural} in {kueue.VERSION}."
            raise RuleBroken(missing, field="scheduler") from None


def _check_yunikorn(row: Queueing) -> None:
    live = Configuration(api_of(row.cluster), row.yunikorn_namespace, row.yunikorn_policy_group)
    queues.export(queries.tree_of(row.cluster, timezone.now(), {}), queues.without_ours(live.in_force))
    if row.yunikorn_url:
        try:
            Rest(row.yunikorn_url).checksum()
        except Unavailable as error:
            raise RuleBroken(error.message, field="yunikorn_url") from None
