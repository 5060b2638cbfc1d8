"""Keeping a cluster's queues, and taking it from one scheduler to another.

To a scheduler: write its queues; point the namespaces at them; steer new pods there. The observer then says which
pods are still outside, and admission lets go of every limit that none of those counts against.
From one, in reverse: admission takes all limits back; steering stops; the queues are removed.
"""

from datetime import datetime

from django.db import transaction
from django.db.models import Exists, F, OuterRef
from django.utils import timezone

from tenants.clusters.models import Cluster, Webhooks
from tenants.namespaces.models import Namespace, Namespaces, State
from tenants.org.errors import RuleBroken
from tenants.org.locks import lock_tree
from tenants.schedulers import queries
from tenants.schedulers.models import Queue, Queueing, Scheduler
from tenants.sync.topics.schedulers import attempts, to_kueue, to_yunikorn
from tenants.sync.topics.schedulers.attempts import NotYet


def _tell_admission(cluster: Cluster) -> None:
    """Now and not by message, since the next step relies on it."""
    from tenants.sync.ledger import push_ledger  # which imports the topics

    push_ledger(cluster)


def _update(row: Queueing, **changes: object) -> None:
    Queueing.objects.filter(pk=row.pk).update(**changes)
    for field, value in changes.items():
        setattr(row, field, value)


def _steer(row: Queueing, since: datetime | None) -> None:
    with transaction.atomic():
        _update(row, steering_since=since, counted=False, outside={})
        # The next proof of the webhooks is then known to be of the new ones.
        Cluster.objects.filter(pk=row.cluster_id).update(proved="")


def _arrived(cluster: Cluster) -> Namespaces:
    """Namespaces that now point at their queue, which admission has yet to hear."""
    awaited = Queue.objects.filter(namespace=OuterRef("pk"), awaits__lte=OuterRef("pushed"))
    return cluster.namespaces.all().filter(Exists(awaited))


def _without_local_queue(cluster: Cluster) -> Namespaces:
    held = Queue.objects.filter(namespace=OuterRef("pk"), uid=OuterRef("uid"))
    return queries.queued_namespaces(cluster).exclude(uid="").filter(~Exists(held))


def _is_due(cluster: Cluster, row: Queueing, now: datetime) -> bool:
    if row.retry_at or row.pushed < row.wanted or not row.scheduler:
        return attempts.is_due(row, now)
    return (_without_local_queue if row.scheduler == Scheduler.KUEUE else _arrived)(cluster).exists()


def is_due(cluster: Cluster, now: datetime) -> bool:
    return _is_due(cluster, queries.queueing_of(cluster), now)


def push(cluster: Cluster) -> None:
    def step() -> str:
        if row.holder not in ("", row.scheduler):
            _withdraw(cluster, row)
        return _serve(cluster, row) if row.scheduler else ""

    row = queries.queueing_of(cluster)
    if _is_due(cluster, row, timezone.now()):
        attempts.attempt(row, step)


def _withdraw(cluster: Cluster, row: Queueing) -> None:
    _tell_admission(cluster)
    if row.steering_since:
        _steer(row, None)
    if Cluster.objects.filter(pk=cluster.pk, webhooks=Webhooks.ENFORCING, proved="").exists() and not cluster.leaving:
        raise NotYet
    if row.holder == Scheduler.YUNIKORN:
        to_yunikorn.withdraw(cluster, row)
    elif waiting := to_kueue.withdraw(cluster):
        _update(row, waiting_for=waiting)
        raise NotYet
    _record(cluster, row, {})
    _update(row, holder="", digest="", waiting_for="")
    _tell_admission(cluster)


def _serve(cluster: Cluster, row: Queueing) -> str:
    _update(row, holder=row.scheduler, waiting_for="")
    # Under the lock, so that the tree and its figures are of one moment.
    with transaction.atomic():
        lock_tree()
        parents = queries.parent_queues(cluster, row.scheduler)
        rows = list(queries.queued_namespaces(cluster).values_list("name", "tenant", "uid"))
        is_kueue = row.scheduler == Scheduler.KUEUE
        # A LocalQueue can be made only once its namespace exists.
        uids = {name: uid if is_kueue else "" for name, _, uid in rows if uid or not is_kueue}
        tree = queries.tree_of(cluster, timezone.now(), {name: tenant for name, tenant, _ in rows if name in uids})
    if is_kueue:
        digest, refused = to_kueue.keep(cluster, row, tree, uids)
    else:
        digest, refused = to_yunikorn.keep(cluster, row, tree), {}
    changed = _record(cluster, row, {name: (parents[name], uid) for name, uid in uids.items() if name not in refused})
    awaited = Queue.objects.filter(namespace__cluster=cluster, namespace__state=State.READY).exclude(awaits=None)
    if starts := not (row.steering_since or refused or awaited.exists()):
        _steer(row, timezone.now())
    if changed or starts:
        _tell_admission(cluster)
    if refused:
        raise RuleBroken(f"The namespace {min(refused)} cannot have its LocalQueue: {refused[min(refused)]}")
    return digest


@transaction.atomic
def _record(cluster: Cluster, row: Queueing, live: dict[str, tuple[str, str]]) -> bool:
    """Note the queues that the scheduler has, as (parent, UID) by namespace. Gives whether that is news."""
    lock_tree()
    queues = Queue.objects.filter(namespace__cluster=cluster)
    arrived = queues.filter(namespace__in=_arrived(cluster)).update(awaits=None)
    known = {name: (parent, uid) for name, parent, uid in queues.values_list("namespace__name", "parent", "uid")}
    changed = {name for name in known.keys() | live.keys() if known.get(name) != live.get(name)}
    if not changed:
        return bool(arrived)
    rows = [found for found in cluster.namespaces.only("name", "state", "wanted", "cluster") if found.name in changed]
    annotated = row.holder == Scheduler.YUNIKORN
    queues.filter(namespace__in=rows).delete()
    Queue.objects.bulk_create(
        Queue(
            namespace=found,
            parent=live[found.name][0],
            uid=live[found.name][1],
            # A new one is opened by the same push that annotates it.
            awaits=found.wanted + 1 if annotated and found.state != State.PENDING else None,
        )
        for found in rows
        if found.name in live
    )
    Namespace.objects.filter(pk__in=[r.pk for r in rows if annotated or r.state != State.READY]).want_push()
    if moved := changed & known.keys() & live.keys():
        stored = Queueing.objects.filter(pk=row.pk)
        # Presumed to have pods in their old queues, until the observer has looked.
        stored.update(outside=dict.fromkeys(moved, 1) | stored.get().outside, wanted=F("wanted") + 1)
    return True
