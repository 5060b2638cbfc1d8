"""Keeping a cluster's webhooks in place, and only once they are proved to work."""

import logging
import secrets
import time
from collections.abc import Callable
from datetime import datetime

from django.utils import timezone

from tenants.clusters import adapter, install, labels, webhooks
from tenants.clusters.adapter import ClusterError, Kind, Kubernetes, Unreachable
from tenants.clusters.encryption import unseal
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster, Webhooks
from tenants.clusters.queries import api_of
from tenants.quota.ledger import reader
from tenants.quota.ledger.connection import Ledger
from tenants.quota.ledger.counter import Counter
from tenants.quota.refusals import PROBE_ANSWER
from tenants.quota.resources import PODS
from tenants.sync import ledger
from tenants.sync.topics.every import TOPICS
from tenants.sync.turns import retry_time

log = logging.getLogger(__name__)
PATIENCE_SECONDS = 5


def _wanted(cluster: Cluster) -> dict[Kind, Object]:
    return webhooks.configurations([webhooks.for_the_ledger(cluster), *(topic.webhooks(cluster) for topic in TOPICS)])


def _fingerprint(configurations: dict[Kind, Object]) -> str:
    return "".join(map(labels.fingerprint, configurations.values()))


def is_proved(cluster: Cluster) -> bool:
    """Whether the webhooks that the cluster should have now are the ones that were seen to work."""
    return cluster.proved == _fingerprint(_wanted(cluster))


def is_due(cluster: Cluster, now: datetime) -> bool:
    if cluster.retry_at:
        return cluster.retry_at <= now
    return cluster.departures > 0 or not is_proved(cluster)


def keep(cluster: Cluster) -> None:
    """Raises ClusterError. Writes nothing to a cluster that is as it should be."""
    api, row = api_of(cluster), Cluster.objects.filter(pk=cluster.pk)
    if ledger.is_stale(cluster):
        ledger.push_ledger(cluster)
    if cluster.proved_at is None:
        Counter(Ledger(cluster.name)).declare_nothing_in_flight()
    if api.get(adapter.CLUSTER_ROLE_BINDING, install.SWITCH_BINDING) is None:
        row.update(webhooks=Webhooks.OFF, proved="", error="", failures=0, retry_at=retry_time(1, 2))
        return
    wanted = _wanted(cluster)
    fingerprint = _fingerprint(wanted)
    live = {kind: api.get(kind, install.WEBHOOK_CONFIGURATION) for kind in wanted}
    if is_new := live[adapter.VALIDATING_WEBHOOKS] is None:
        row.update(webhooks=Webhooks.UNPROVED)
    outdated = [kind for kind, found in live.items() if not (found and _are_same(found, wanted[kind]))]
    if outdated or cluster.proved != fingerprint:
        _probe(api, cluster)
    if outdated:
        if is_new:
            _patiently(lambda: "" if reader.read(cluster.name).counts(PODS) else "The observer has not counted it yet.")
        for kind in outdated:
            _replace(api, kind, wanted[kind])
        # The API server loads configurations in order, so once this is answered it is using the ones above.
        _probe(api, cluster)
        log.info("%s reaches admission, and its webhooks are in place", cluster)
    row.update(
        webhooks=Webhooks.ENFORCING,
        proved=fingerprint,
        proved_at=cluster.proved_at if cluster.proved == fingerprint else timezone.now(),
        intercepted_kinds=cluster.limited_kinds,
        error="",
        failures=0,
        retry_at=None,
    )


def _are_same(one: Object, other: Object) -> bool:
    return labels.fingerprint(one) == labels.fingerprint(other)


def _replace(api: Kubernetes, kind: Kind, wanted: Object) -> None:
    live = api.apply(kind, wanted)
    if not _are_same(live, wanted):
        # An apply leaves what others added, and one added match condition is enough to disable a webhook.
        live = api.patch(kind, install.WEBHOOK_CONFIGURATION, "", {"webhooks": wanted["webhooks"]})
    if not _are_same(live, wanted):
        raise ClusterError(f"The cluster does not store Tenure's {kind.name} as it was sent.")


def note_failure(cluster: Cluster, error: ClusterError) -> datetime:
    """Gives the time of the next try."""
    message, retry_at = str(error).replace(unseal(cluster.sealed_secret), "SECRET"), retry_time(cluster.failures, 15)
    if message != cluster.error:
        log.warning("%s: %s", cluster, message)
    Cluster.objects.filter(pk=cluster.pk).update(error=message, failures=cluster.failures + 1, retry_at=retry_at)
    return retry_at


def _patiently(trouble: Callable[[], str]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while why := trouble():
        if time.monotonic() > deadline:
            raise ClusterError(why)
        time.sleep(0.05)


def _probe(api: Kubernetes, cluster: Cluster) -> None:
    nonce = secrets.token_hex(4)
    api.apply(adapter.VALIDATING_WEBHOOKS, webhooks.probe_configuration(cluster, nonce))

    def trouble() -> str:
        try:
            api.create(adapter.POD, webhooks.probe_pod(), dryRun="All")
        except Unreachable:
            raise
        except ClusterError as error:
            reached = PROBE_ANSWER + nonce in str(error)
            return "" if reached else f"A dry-run pod did not reach admission: {str(error).replace(nonce, '')}"
        return "The API server does not call admission webhooks."

    _patiently(trouble)
