"""Marking nodes, clearing them of pods that may not stay, and seeing handovers through."""

import math
from collections import Counter
from datetime import datetime, timedelta

from django.utils import timezone

from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError, Kubernetes, Unreachable
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.namespaces.models import Mode
from tenants.nodes import holders, leases, occupancy, placement, rules
from tenants.nodes.models import Lease, Node
from tenants.nodes.occupancy import Occupant
from tenants.nodes.rules import Home, Phase
from tenants.org.models import Push, lineage_of

AGAIN = timedelta(seconds=1)
DURING_NOTICE = timedelta(seconds=30)
AFTER_ERROR = timedelta(seconds=5)
# How long a node's taint waits for the ledger and its new holder's namespaces, so that the holder is never shut out.
PATIENCE = timedelta(seconds=10)


def homes(cluster: Cluster, namespaces: set[str]) -> dict[str, Home]:
    """Of those that are tenants'. Nobody else's pods are ever touched."""
    rows = cluster.namespaces.filter(name__in=namespaces, is_foreign=False).values_list("name", "tenant__path", "mode")
    return {name: Home(lineage_of(path), mode == Mode.OBSERVE) for name, path, mode in rows}


def unwelcome(node: Node, phase: Phase, there: list[Occupant], tenants: dict[str, Home]) -> list[Occupant]:
    stayers = set(node.stayers or ())
    return [
        pod
        for pod in there
        if pod.namespace in tenants and not rules.may_stay(phase, tenants[pod.namespace], pod.guest, pod.uid in stayers)
    ]


def dawdling(there: list[Occupant], tenants: dict[str, Home]) -> list[Occupant]:
    """Guests whose deletion gave them longer than a guest may take."""
    slow = [pod for pod in there if pod.guest and pod.grace > placement.GUEST_GRACE_SECONDS]
    return [pod for pod in slow if pod.namespace in tenants and not tenants[pod.namespace].observed]


def push(cluster: Cluster) -> None:
    api, now = api_of(cluster), timezone.now()
    due = cluster.nodes.filter(due_at__lte=now)
    changing = Lease.objects.live().filter(nodes__in=due, starts_at__lte=now)
    # A handover is all or nothing, so a lease's nodes are looked at together.
    nodes = list((due | cluster.nodes.filter(leases__in=changing)).distinct())
    phases = holders.phases(nodes, now)
    clear: Counter[int] = Counter()
    for node in nodes:
        phase, unchanged = phases[node.pk], Node.objects.filter(pk=node.pk, changed_at=node.changed_at)
        if now < node.changed_at + PATIENCE and _others_lag(cluster, node, phase):
            unchanged.update(due_at=timezone.now() + AGAIN / 10)
            continue
        try:
            _mark_for(api, node, phase)
            lingering, look_again = _clear(api, cluster, node, phase)
        except Unreachable as error:
            due.update(error=str(error), due_at=timezone.now() + AFTER_ERROR)
            raise
        except ClusterError as error:
            unchanged.update(error=str(error), due_at=timezone.now() + AFTER_ERROR)
            continue
        unchanged.update(error="", stayers=node.stayers)
        # Unless the observer has meanwhile seen something more.
        unchanged.filter(due_at=node.due_at).update(due_at=min(filter(None, (look_again, phase.until)), default=None))
        if phase.lease and not lingering:
            clear[phase.lease.id] += 1
    for lease in Lease.objects.filter(pk__in=clear):
        if clear[lease.pk] == lease.nodes.count():
            seen = next(phase.lease for phase in phases.values() if phase.lease and phase.lease.id == lease.pk)
            leases.handed_over(lease.pk, seen.state(now))
            # At once, so that a pod made on hearing the news finds the nodes open.
            for node, phase in zip(
                its := list(lease.nodes.all()), holders.phases(its, timezone.now()).values(), strict=True
            ):
                with adapter.ignoring(403, 409, 422, 500):  # they are due again, and that look records any error
                    _mark_for(api, node, phase)


def _mark_for(api: Kubernetes, node: Node, phase: Phase) -> None:
    marks = placement.node_labels(phase, node.admin_labels)
    mark(api, node.name, node.marks, marks)
    if marks != node.marks:
        Node.objects.filter(pk=node.pk).update(marks=marks)


def _others_lag(cluster: Cluster, node: Node, phase: Phase) -> bool:
    if Push.objects.filter(created_at__lte=node.changed_at).exists():
        return True
    theirs = cluster.namespaces.all().behind().filter(retry_at=None, tenant__path__contains=f"/{phase.heir}/")
    return theirs.exists()


def mark(api: Kubernetes, name: str, old: dict[str, str], labels: dict[str, str]) -> None:
    """Taints are one list, which an apply would replace whole: ours is patched in against the version that was read."""
    for attempt in range(5, -1, -1):
        live = api.get(adapter.NODE, name)
        if live is None:
            break
        present, taints = live["metadata"].get("labels", {}), live["spec"].get("taints", [])
        theirs = [taint for taint in taints if taint["key"] not in placement.TAINT_KEYS]
        ours = placement.node_taints(labels)
        wanted = dict.fromkeys((*old, *placement.TAINT_KEYS)) | labels
        if all(present.get(k) == v for k, v in wanted.items()) and [t for t in taints if t not in theirs] == ours:
            break
        metadata = {"resourceVersion": live["metadata"]["resourceVersion"], "labels": wanted}
        with adapter.ignoring(*([409] if attempt else [])):
            api.patch(adapter.NODE, name, "", {"metadata": metadata, "spec": {"taints": theirs + ours}})
            break


def _clear(api: Kubernetes, cluster: Cluster, node: Node, phase: Phase) -> tuple[bool, datetime | None]:
    """Gives whether any pod that must leave is still there, and when to look again."""
    pods = {pod["metadata"]["uid"]: pod for pod in api.all(adapter.POD, fieldSelector=f"spec.nodeName={node.name}")}
    there, now = list(filter(None, map(occupancy.occupant, pods.values()))), timezone.now()
    if node.stayers is None:
        node.stayers = [pod.uid for pod in there] if node.owner_id else []
    tenants = homes(cluster, {pod.namespace for pod in there})
    for pod in dawdling(there, tenants):
        _delete(api, pod, placement.GUEST_GRACE_SECONDS)
    leaving = unwelcome(node, phase, there, tenants)
    if phase.evict_from and now < phase.evict_from:
        # A notice can be weeks long. The observer says at once when a borrower that leaves early is gone.
        return bool(leaving), min(phase.evict_from, now + DURING_NOTICE)
    for pod in leaving:
        _send_away(api, pod, pods[pod.uid], phase.deadline, now)
    if not (leaving or phase.lease):
        return False, None
    return bool(leaving), min(now + AGAIN, phase.deadline) if phase.deadline and phase.deadline > now else now + AGAIN


def _send_away(api: Kubernetes, pod: Occupant, body: Object, deadline: datetime | None, now: datetime) -> None:
    """Evict, within any disruption budget, until the deadline; then delete. With no deadline it is a trespasser."""
    if deadline and now >= deadline:
        # One second, not none: then the object stays until its node confirms that the containers have stopped.
        if pod.grace != 1:
            _delete(api, pod, 1)
        return
    left = math.ceil((deadline - now).total_seconds()) if deadline else placement.GUEST_GRACE_SECONDS
    grace = max(1, min(body["spec"].get("terminationGracePeriodSeconds", 30), left))
    if not pod.grace:
        options = {"gracePeriodSeconds": grace, "preconditions": {"uid": pod.uid}}
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        # 429 is a disruption budget, and 500 is two of them.
        with adapter.ignoring(403, 404, 409, 429, 500):
            api.call(
                "POST", adapter.POD.path(pod.namespace, pod.name) + "/eviction", eviction | {"deleteOptions": options}
            )
            return
    # No disruption budget keeps a guest, which has no claim to the owner's notice.
    if (pod.guest and not pod.grace) or (not deadline and not 0 < pod.grace <= left):
        _delete(api, pod, grace)


def _delete(api: Kubernetes, pod: Occupant, grace: int) -> None:
    with adapter.ignoring(409):  # another pod has taken its name
        api.delete(adapter.POD, pod.name, pod.namespace, uid=pod.uid, gracePeriodSeconds=grace)


def leave(cluster: Cluster) -> bool:
    """Take our taints and labels off, and close the books on leases. No pod is touched."""
    api, known = api_of(cluster), dict(cluster.nodes.values_list("name", "marks"))
    for live in api.all(adapter.NODE):
        name = live["metadata"]["name"]
        mark(api, name, known.get(name, {}), {})
    leases.abandon(cluster)
    return True
