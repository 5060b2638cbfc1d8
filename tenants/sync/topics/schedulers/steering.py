"""What admission and the namespaces are told, so that pods reach their queues and compute is always enforced."""

from collections.abc import Collection
from functools import partial

from tenants.clusters import webhooks
from tenants.clusters.labels import PEOPLE_NAMESPACE
from tenants.clusters.models import Cluster
from tenants.clusters.webhooks import Hooks, rule
from tenants.namespaces.models import Mode, Namespace, State
from tenants.quota.ledger.policy import NeedsWholeTree, Policy
from tenants.schedulers import names, queries
from tenants.schedulers.models import Queue, Queueing, Scheduler
from tenants.sync.topics.base import Extras

# Spares the cluster's own controllers the round trip. Admission decides who else is counted.
MAYBE_A_TENANT = (
    "!request.userInfo.username.startsWith('system:')"
    f" || request.userInfo.username.startsWith('system:serviceaccount:{PEOPLE_NAMESPACE}:')"
    " || request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')"
)
_RELABELLED = "object.metadata.?labels != oldObject.metadata.?labels"
_FREED = (
    "object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences"
    " || object.spec.?schedulingGates != oldObject.spec.?schedulingGates"
)


def shape(row: Queueing, policy: Policy) -> None:
    """The marks and the steering reach the ledger in one step, so no pod is ever both unchecked and unsteered."""
    policy.meta |= {"scheduler": row.scheduler or row.holder, "steering": row.steering}
    if not row.steering:
        return
    if policy.is_part:
        raise NeedsWholeTree  # a level's marks depend on every namespace below it
    ready = Queue.objects.filter(namespace__cluster=row.cluster_id, awaits=None)
    live = dict(ready.values_list("namespace__name", "parent"))
    outside = set(row.outside)
    for namespace, parent in queries.parent_queues(row.cluster, row.holder).items():
        if owner := policy.namespaces.get(namespace):
            marks = policy.marks[owner.tenant]
            marks["queue"] = parent
            if live.get(namespace) != parent:
                marks.setdefault("no_queue", {})[namespace] = True
                if namespace in live:  # it has moved, and its pods are still in the old queue
                    outside.add(namespace)
    if row.enforces:
        # The scheduler cannot see pods outside its queues, so admission keeps each limit that they count against.
        owners = {policy.namespaces[name].tenant for name in outside & policy.namespaces.keys()}
        kept = {level for tenant in owners & policy.tenants.keys() for level in policy.tenants[tenant][0]}
        for tenant in policy.tenants.keys() - kept:
            policy.marks[tenant]["queued"] = True


def hooks(cluster: Cluster, row: Queueing) -> Hooks:
    if not row.steering:
        return Hooks([], [])
    hook = partial(webhooks.webhook, cluster, namespaces=webhooks.selecting(Mode.ENFORCE.value))
    kinds = ["pods", "jobs.batch"] if row.holder == Scheduler.KUEUE else ["pods"]
    creates, updates = ([rule(operation, kind) for kind in kinds] for operation in ("CREATE", "UPDATE"))
    # An object that is being deleted is never asked about, so clean-up does not wait on admission.
    changed = f"({MAYBE_A_TENANT}) && !has(object.metadata.deletionTimestamp) && ({_RELABELLED} || {_FREED})"
    validating = [
        hook("updates.queues", "queued", rules=updates, condition=changed),
        hook("resizes.queues", "queued", rules=[rule("UPDATE", "pods/resize")]),
    ]
    if row.holder == Scheduler.KUEUE:
        validating.append(hook("queues", "queued", rules=creates))
    return Hooks(validating, [hook("queues", row.holder, rules=creates)])


def extras(row: Queueing, rows: Collection[Namespace]) -> dict[int, Extras]:
    if not row.holder:
        return {}
    parents = dict(Queue.objects.filter(namespace__in=rows).values_list("namespace", "parent"))
    found = {pk: Extras(annotations={names.PARENT_QUEUE: parent}) for pk, parent in parents.items() if parent}
    if row.steering:
        wait = f"Waiting for its queue in {row.get_holder_display()}."
        for new in rows:
            if new.pk not in parents and new.mode == Mode.ENFORCE and new.state != State.READY:
                found[new.pk] = Extras(wait=wait)
    return found
