"""Pushing the namespaces that are behind, and recording what the cluster confirmed."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from tenants.clusters.models import Cluster, Webhooks
from tenants.clusters.queries import api_of
from tenants.namespaces import manifests, queries
from tenants.namespaces.models import Mode, Namespace, Namespaces, State
from tenants.namespaces.profiles.grants import drop_ungranted
from tenants.org.locks import lock_tree
from tenants.org.models import Push
from tenants.org.pushes import needs_push
from tenants.quota.ledger import policy
from tenants.quota.ledger.connection import Ledger
from tenants.sync import deletion, release
from tenants.sync.reconcile import Outcome, Reconciler
from tenants.sync.topics.every import TOPICS
from tenants.sync.turns import retry_time

BATCH, THREADS, TURN_SECONDS = 24, 12, 2
FOREIGN = "The cluster has a namespace of this name that is not Tenure's. Delete this one and pick another name."
REPLACED = "The namespace that was adopted is gone, and another has its name. Release this one, then adopt that."
UNPROVED = "Waiting until the cluster is proved to reach admission. An operator can see why it is not."
DELETED_OUTSIDE = "Someone deleted it in the cluster. It will be made again, empty, once it is gone."

_Sent = tuple[Namespace, Future[Outcome], str]  # with what it is waiting for


def due(cluster: Cluster, now: datetime) -> Namespaces:
    return Namespace.objects.behind().filter(Q(retry_at=None) | Q(retry_at__lte=now), cluster=cluster)


def push(cluster: Cluster) -> None:
    """For a turn's length at most, so that the cluster's other work is not kept waiting. Raises Unreachable.

    The next batch is sent before the last is recorded, so the cluster never waits for the database.
    """
    until, pool = time.monotonic() + TURN_SECONDS, ThreadPoolExecutor(THREADS)
    try:
        batch = _send(cluster, pool, [])
        while batch:
            more = len(batch) == BATCH and time.monotonic() < until
            following = _send(cluster, pool, [row.pk for row, *_ in batch]) if more else []
            _finish(cluster, batch)
            batch = following
    finally:
        pool.shutdown(cancel_futures=True)


def _send(cluster: Cluster, pool: ThreadPoolExecutor, under_way: list[int]) -> list[_Sent]:
    """Newest first, so that one person's change does not queue behind an import."""
    now, api = timezone.now(), api_of(cluster)
    waiting = due(cluster, now).exclude(pk__in=under_way)
    batch = list(waiting.select_related("tenant", "profile").order_by("-wanted_at")[:BATCH])
    release.carry_on(api, [row for row in batch if row.release_asked_at])
    batch = [row for row in batch if not row.release_asked_at]
    # Every move ends in a push, so this one check covers all the ways of leaving a grant's subtree.
    if not batch or drop_ungranted(batch):
        return []
    batch = _known_to_the_ledger(cluster, batch)
    roles = queries.roles_in(batch, now)

    extras = [topic.extras(cluster, batch, now) for topic in TOPICS]

    def wait(row: Namespace) -> str:
        if cluster.webhooks == Webhooks.UNPROVED and row.mode == Mode.ENFORCE:
            return UNPROVED
        return next((more[row.pk].wait for more in extras if row.pk in more and more[row.pk].wait), "")

    def reconcile(row: Namespace) -> Outcome:
        closed = row.delete_asked_at or any(more[row.pk].closed for more in extras if row.pk in more)
        access = [] if closed else manifests.access(row, cluster, roles[row.pk])
        own = manifests.namespace_object(row)
        for more in (more[row.pk] for more in extras if row.pk in more):
            own["metadata"]["labels"] |= more.labels
            own["metadata"].setdefault("annotations", {}).update(more.annotations)
        return Reconciler(api, row, own).run(manifests.guard_rails(row, cluster), access, may_open=not wait(row))

    return [(row, pool.submit(reconcile, row), wait(row)) for row in batch]


def _known_to_the_ledger(cluster: Cluster, batch: list[Namespace]) -> list[Namespace]:
    """The others stay due. Writing the ledger from here would make the worker that is at it start again."""
    is_on_its_way = Push.objects.exists()
    owners = policy.owners(Ledger(cluster.name), [row.name for row in batch])
    known = [
        row for row in batch if row.is_foreign or owners.get(row.name) == (row.tenant_id, bool(row.delete_asked_at))
    ]
    if len(known) < len(batch) and not is_on_its_way:
        needs_push()
    return known


def _finish(cluster: Cluster, batch: list[_Sent]) -> None:
    done = [(row, sending.result(), wait) for row, sending, wait in batch]
    with transaction.atomic():
        lock_tree()
        for row, outcome, wait in done:
            _record(row, outcome, wait)
    for row, outcome, _ in done:
        if row.delete_asked_at:
            deletion.carry_on(api_of(cluster), row, outcome)


def _record(row: Namespace, outcome: Outcome, wait: str) -> None:
    facts = {"uid": outcome.uid, "applied": outcome.applied, "is_foreign": outcome.is_foreign}
    if outcome.labels_before != row.labels_before:
        facts["labels_before"] = outcome.labels_before
    if outcome.is_foreign != row.is_foreign:
        needs_push()
    stored = Namespace.objects.filter(pk=row.pk)
    if row.delete_asked_at:
        stored.update(**facts)
        return
    verdict = _verdict(row, outcome, wait)
    if not stored.filter(wanted=row.wanted).update(**facts, **verdict):
        # It changed meanwhile and is due again. Only what the cluster showed still stands.
        stored.update(**facts)
        stored.filter(delete_asked_at=None, release_asked_at=None).update(
            state=verdict["state"], detail=verdict["detail"]
        )


def _verdict(row: Namespace, outcome: Outcome, wait: str) -> dict[str, Any]:
    if outcome.error or outcome.is_foreign:
        state, detail = State.FAILED, outcome.error or (REPLACED if row.adopted else FOREIGN)
    elif outcome.terminating:
        why = "Someone deleted it in the cluster." if row.adopted else DELETED_OUTSIDE
        state, detail = State.PENDING, f"{why} {deletion.blockers(outcome.terminating)}".strip()
    elif wait:
        state, detail = State.PENDING, wait
    else:
        done = {"pushed": row.wanted, "pushed_at": timezone.now(), "suspect": False, "failures": 0, "retry_at": None}
        return done | {"state": State.READY, "detail": ""}
    again = {"suspect": True, "failures": row.failures + 1, "retry_at": retry_time(row.failures, 30)}
    return again | {"state": state, "detail": detail}
