"""The Celery tasks. A message only wakes one: each reads the present state, so it can be repeated, late or lost."""

import contextlib
import logging
from collections.abc import Sequence
from datetime import UTC, datetime

from celery import Task, shared_task
from celery.signals import task_prerun
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone
from redis import RedisError

from tenants.clusters.actions import roll_secret
from tenants.clusters.adapter import ClusterError, Unreachable
from tenants.clusters.models import Cluster
from tenants.namespaces import refusals
from tenants.namespaces.models import Namespace, State
from tenants.org import notifications
from tenants.org.actions.roles import end_lapsed_roles
from tenants.org.locks import lock_tree
from tenants.org.models import Notification, Push, Tenant
from tenants.org.pushes import needs_push, waiting_key, wake
from tenants.org.store import redis
from tenants.quota import requests
from tenants.quota.ledger import layout
from tenants.sync import detachment, enforcement, health, ledger, namespaces, people, retention
from tenants.sync.topics.every import TOPICS
from tenants.sync.turns import drain, turn

log = logging.getLogger(__name__)


@task_prerun.connect
def _take_message(task: Task, args: Sequence[object], **_: object) -> None:
    with contextlib.suppress(RedisError):
        redis().delete(waiting_key(task.name, args))


@shared_task(name="tenure.dispatch")
def dispatch() -> None:
    """Take committed writes to every ledger, and wake the clusters that have work. It waits on no cluster."""
    drain("dispatch", Push.objects.exists, _dispatch_once, stream=waiting_key("tenure.dispatch", []))


def _dispatch_once() -> None:
    pushes = list(Push.objects.values_list("pk", "namespaces_under", "only")[:20_000])
    if tops := {top for _, top, _ in pushes if top}:
        _mark_namespaces_under(tops)
    for topic in TOPICS:
        topic.tree_changed()
    changed = {only for *_, only in pushes if only} if all(only for *_, only in pushes) else None
    for cluster in Cluster.objects.all():
        ledger.push_ledger(cluster, changed)
    Push.objects.filter(pk__in=[pk for pk, *_ in pushes]).delete()
    _wake_clusters()


@transaction.atomic
def _mark_namespaces_under(tops: set[int]) -> None:
    lock_tree()
    covered = "-"
    for path in sorted(Tenant.objects.filter(pk__in=tops).values_list("path", flat=True)):
        if not path.startswith(covered):
            covered = path
            Namespace.objects.filter(tenant__path__startswith=path).want_push()


def _has_work(cluster: Cluster) -> bool:
    now = timezone.now()
    if cluster.leaving:
        return cluster.retry_at is None or cluster.retry_at <= now
    own = namespaces.due(cluster, now).exists() or enforcement.is_due(cluster, now)
    return own or any(topic.is_due(cluster, now) for topic in TOPICS)


def _wake_clusters() -> None:
    for cluster in filter(_has_work, Cluster.objects.all()):
        wake("tenure.push_cluster", cluster.pk)


@shared_task(name="tenure.push_cluster")
def push_cluster(cluster_id: int) -> None:
    """One worker thread at a time serves a cluster, so one that does not answer holds up no other."""
    rows = Cluster.objects.filter(pk=cluster_id)
    stream = waiting_key("tenure.push_cluster", [cluster_id])
    drain(
        f"cluster:{cluster_id}", lambda: any(map(_has_work, rows.all())), lambda: _push_once(rows.get()), stream=stream
    )


def _push_once(cluster: Cluster) -> None:
    try:
        if cluster.leaving:
            detachment.carry_on(cluster)
            return
        if enforcement.is_due(cluster, timezone.now()):
            _push_own_objects(cluster)
        for topic in TOPICS:
            if topic.is_due(cluster, timezone.now()):
                topic.push(cluster)
        namespaces.push(cluster)
    except Unreachable as error:
        retry_at = enforcement.note_failure(cluster, error)
        with transaction.atomic():
            lock_tree()
            waiting = namespaces.due(cluster, timezone.now())
            waiting.filter(state=State.PENDING).update(detail=f"Waiting for {cluster}, which is not answering.")
            waiting.update(retry_at=retry_at, suspect=True)


def _push_own_objects(cluster: Cluster) -> None:
    """A failure here must not stop the namespaces' push: that is what takes access away."""
    try:
        if cluster.departures:
            people.prune_accounts(cluster)
        enforcement.keep(cluster)
    except Unreachable:
        raise
    except ClusterError as error:
        enforcement.note_failure(cluster, error)
    was = cluster.webhooks
    cluster.refresh_from_db()
    if cluster.webhooks != was:
        with transaction.atomic():
            lock_tree()
            cluster.namespaces.filter(state=State.PENDING).update(retry_at=None)


@shared_task(name="tenure.sweep")
def sweep() -> None:
    """Find what no message announced: lost messages, a lost ledger, retries, and whatever the clock has changed."""
    health.beat(health.WORKER)
    now, started = timezone.now(), redis().get(layout.ADMISSION_STARTED)
    for cluster in Cluster.objects.all():
        roll_secret(cluster, started and datetime.fromtimestamp(float(started), UTC), now)
        if ledger.is_stale(cluster):
            needs_push()
    if Push.objects.exists():
        wake("tenure.dispatch")
    _wake_clusters()
    for step in (end_lapsed_roles, requests.follow_the_clock, refusals.forget_old, *(t.sweep for t in TOPICS)):
        try:
            step(now)
        except Exception:  # one step that keeps failing must not stop the clock for the others
            log.exception("%s failed", step.__qualname__)
    if Notification.objects.filter(mail_due_at__lte=timezone.now()).exists():
        wake("tenure.mail")


@shared_task(name="tenure.mail")
def mail() -> None:
    with turn("tenure:turn:mail") as token:
        if token:
            notifications.send_mail(timezone.now())


@shared_task(name="tenure.tidy")
def tidy() -> None:
    call_command("clearsessions")
    retention.forget_old(timezone.now())
