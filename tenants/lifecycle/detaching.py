"""Letting a whole cluster go. What runs there keeps running."""

import contextlib

from django.db import transaction
from redis import RedisError

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.lifecycle.adoption import releasing
from tenants.nodes import leases
from tenants.org import audit
from tenants.org.access import SYSTEM, Actor, require_operator
from tenants.org.errors import RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.pushes import needs_push
from tenants.quota.ledger.connection import Ledger


@transaction.atomic
def detach_cluster(*, actor: Actor, cluster: Cluster) -> Cluster:
    """Record the intent; workers do the rest. A namespace that was closed for deletion is released, not deleted."""
    require_operator(actor)
    lock_tree(cluster)
    if not cluster.leaving:
        count = cluster.namespaces.all().want_push(**releasing())
        cluster.leaving, cluster.error, cluster.failures, cluster.retry_at = True, "", 0, None
        cluster.save(update_fields=["leaving", "error", "failures", "retry_at"])
        audit.record(actor, "cluster.detach_asked", None, cluster, new={"namespaces": count})
        needs_push()
    return cluster


def _answers(cluster: Cluster) -> bool:
    try:
        api_of(cluster).get(adapter.NAMESPACE, labels.SYSTEM_NAMESPACE)
    except ClusterError:
        return False
    return True


def forget_cluster(*, actor: Actor, cluster: Cluster) -> None:
    """Drop a cluster that cannot be detached, leaving in it whatever is there."""
    require_operator(actor)
    if not (cluster.leaving and cluster.error) and _answers(cluster):
        raise RuleBroken(f"{cluster} answers, so detach it. Forgotten, its webhooks would stay and refuse new pods.")
    _remove(actor, cluster, "cluster.forgotten")


def finish(cluster: Cluster) -> None:
    """Nothing of ours is left in it."""
    _remove(SYSTEM, cluster, "cluster.detached")


@transaction.atomic
def _remove(actor: Actor, cluster: Cluster, action: str) -> None:
    lock_tree(cluster)
    audit.record(actor, action, None, cluster, old={"server": cluster.server, "namespaces": cluster.namespaces.count()})
    leases.abandon(cluster)
    cluster.namespaces.all().delete()
    Cluster.objects.filter(pk=cluster.pk).delete()
    needs_push()
    transaction.on_commit(lambda: _empty_ledger(cluster.name))


def _empty_ledger(name: str) -> None:
    ledger = Ledger(name)
    # If Redis is down the keys only take up room: a cluster of the same name gets a new secret and a recount.
    with contextlib.suppress(RedisError), ledger.redis.pipeline(transaction=False) as pipeline:
        # Taking its turn away first stops the observer from writing any of them again.
        ledger.redis.unlink(ledger.prefix + "observer")
        for key in ledger.redis.scan_iter(ledger.prefix + "*", count=1000):
            pipeline.unlink(key)
        pipeline.execute()
