"""Selecting the placement webhooks only where they are needed: each costs a pod a round trip."""

from collections.abc import Collection

from django.db import transaction

from tenants.clusters.labels import GUEST
from tenants.clusters.models import Cluster
from tenants.clusters.webhooks import Hooks, rule, selecting, webhook
from tenants.namespaces.models import Namespace
from tenants.nodes.models import Steering
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.quota.models import Allocation
from tenants.sync.topics.base import Extras

LABEL = "tenure.internal/steered"
ALL_PODS, GUESTS = "all", "guests"


def holders_on(cluster: Cluster) -> set[int]:
    """Owners, and borrowers from approval on, so that pods can wait for a lease to start."""
    owners = cluster.nodes.exclude(owner=None).values_list("owner", flat=True)
    return {*owners, *cluster.leases.all().live().values_list("borrower", flat=True)}


def _tops(cluster: Cluster) -> dict[str, str]:
    return Steering.objects.filter(cluster=cluster).values_list("tops", flat=True).first() or {}


def follow(cluster: Cluster) -> None:
    """Have the namespaces of every subtree that gained or lost nodes, or quota for guests, labelled again."""
    invited = Allocation.objects.filter(cluster=cluster, priority_class=GUEST, limit__gt=0)
    wanted = {str(pk): GUESTS for pk in invited.values_list("tenant", flat=True)}
    wanted |= {str(pk): ALL_PODS for pk in holders_on(cluster)}
    if changed := {pk for pk, _ in wanted.items() ^ _tops(cluster).items()}:
        with transaction.atomic():
            lock_tree()
            Steering.objects.update_or_create(cluster=cluster, defaults={"tops": wanted})
            for path in Tenant.objects.filter(pk__in=changed).values_list("path", flat=True):
                Namespace.objects.filter(cluster=cluster, tenant__path__startswith=path).want_push()


def namespace_labels(cluster: Cluster, rows: Collection[Namespace]) -> dict[int, Extras]:
    tops, found = _tops(cluster), {}
    for row in rows if tops else ():
        if values := {tops.get(str(pk)) for pk in row.tenant.lineage} - {None}:
            found[row.pk] = Extras({LABEL: ALL_PODS if ALL_PODS in values else GUESTS})
    return found


def hooks(cluster: Cluster) -> Hooks:
    """None until a node has an owner or somebody has quota for guests."""
    if not _tops(cluster):
        return Hooks([], [])
    enforced, creates = selecting("enforce"), [rule("CREATE", "pods")]
    added = "object.spec.?tolerations != oldObject.spec.?tolerations"
    # The stock scheduler heeds taints, so its bindings need no round trip.
    by_hand = "request.userInfo.username != 'system:kube-scheduler'"
    bindings = [rule("CREATE", "pods/binding"), rule("CREATE", "bindings")]
    is_guest = f"object.spec.?priorityClassName.orValue('') == '{GUEST}'"
    return Hooks(
        validating=[
            webhook(cluster, "tolerations", "recheck", enforced, [rule("UPDATE", "pods")], condition=added),
            webhook(cluster, "bindings", "recheck", enforced, bindings, condition=by_hand),
        ],
        mutating=[
            webhook(cluster, "holders", "steer", selecting("enforce", **{LABEL: ALL_PODS}), creates),
            webhook(cluster, "guests", "steer", selecting("enforce", **{LABEL: GUESTS}), creates, condition=is_guest),
        ],
    )
