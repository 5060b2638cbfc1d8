"""Giving Kueue its objects, and taking them away without stranding work that waits."""

from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError, Unreachable
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.schedulers import kueue
from tenants.schedulers.models import Queueing
from tenants.schedulers.tree import Branch
from tenants.sync.topics.schedulers import attempts
from tenants.sync.topics.schedulers.holdings import Holdings

MOST_NAMED = 10


def _specs(objects: list[Object]) -> dict[str, Object]:
    return {found["metadata"]["name"]: found.get("spec", {}) for found in objects if found["kind"] == kueue.COHORT.name}


def keep(cluster: Cluster, row: Queueing, tree: Branch, uids: dict[str, str]) -> tuple[str, dict[str, str]]:
    """Gives a digest of what was wanted, and the cluster's reason for each namespace that it refused a LocalQueue."""
    flavor, *wanted = kueue.objects(tree, cluster.scarce)
    digest, refused = attempts.digest([wanted, sorted(uids.items())]), {}
    if digest == row.digest:
        return digest, {}
    held = Holdings(api_of(cluster), kueue.KINDS)
    for body in (flavor, *kueue.cohort_steps(_specs(held.of(kueue.COHORT)), _specs(wanted))):
        held.put(body)
    for body in wanted:
        try:
            held.put(body)
        except ClusterError as error:
            if body["kind"] != kueue.LOCAL.name or isinstance(error, Unreachable):
                raise
            if error.status != 404 and "being terminated" not in str(error):
                refused[body["metadata"]["namespace"]] = str(error)
    for found in held.unwanted([flavor, *wanted]):
        held.remove(found)
    return digest, refused


def withdraw(cluster: Cluster) -> str:
    """Gives what it waits for, if anything. Work that waits in a removed LocalQueue would never start."""
    with adapter.ignoring(404):  # Kueue has been uninstalled
        held = Holdings(api_of(cluster), kueue.KINDS)
        busy = []
        for local in held.of(kueue.LOCAL):
            if local.get("status", {}).get("pendingWorkloads"):
                busy.append(local["metadata"]["namespace"])
            else:
                held.remove(local)
        if busy:
            more = f" and {len(busy) - MOST_NAMED} more" if len(busy) > MOST_NAMED else ""
            return f"Work is still waiting in Kueue, in {', '.join(sorted(busy)[:MOST_NAMED])}{more}."
        # Kueue's finalizers keep a ClusterQueue, and its flavor, until what runs in it has ended.
        for found in held.unwanted(held.of(kueue.LOCAL)):
            held.remove(found)
    return ""
