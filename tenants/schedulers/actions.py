"""Choosing a cluster's scheduler, and switching its fairness and its extender on and off."""

import re
import secrets
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F

from tenants.clusters.adapter import ClusterError
from tenants.clusters.encryption import seal
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.org import audit
from tenants.org.access import Actor, require_operator
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.names import DNS_LABEL, DNS_LABEL_HINT
from tenants.org.pushes import needs_push
from tenants.schedulers import fairness, installed, queries
from tenants.schedulers.models import Extender, Fairness, Queueing, Scheduler
from tenants.schedulers.writing import written

CHOICES = ("scheduler", "yunikorn_namespace", "yunikorn_policy_group", "yunikorn_url")
_URL = re.compile(r"https?://([A-Za-z0-9.-]{1,253}|\[[0-9A-Fa-f:]{2,45}\])(:[0-9]{1,5})?(/[A-Za-z0-9/._~-]{1,100})?")


class FairnessPreview(NamedTuple):
    levels: list[fairness.Level]
    manifest: str
    problem: str = ""  # why the levels are unknown


def _store(row: Queueing | Fairness, **changes: Any) -> None:
    """Leaves alone the fields that workers write."""
    rows = type(row).objects
    stored, _ = rows.get_or_create(cluster=row.cluster)
    rows.filter(pk=stored.pk).update(wanted=F("wanted") + 1, digest="", failures=0, retry_at=None, **changes)
    needs_push()


def _chosen(row: Queueing, changes: dict[str, str]) -> dict[str, str]:
    chosen = {field: changes.get(field, getattr(row, field)) for field in CHOICES}
    chosen["yunikorn_url"] = chosen["yunikorn_url"].strip().rstrip("/")
    if chosen["scheduler"] not in Scheduler.values:
        raise BadInput("The scheduler is yunikorn, kueue or none.", field="scheduler")
    if chosen["yunikorn_url"] and not _URL.fullmatch(chosen["yunikorn_url"]):
        raise BadInput("Give an address such as http://yunikorn-service.yunikorn:9080.", field="yunikorn_url")
    for field in ("yunikorn_namespace", "yunikorn_policy_group"):
        if not DNS_LABEL.fullmatch(chosen[field]):
            raise BadInput(DNS_LABEL_HINT, field=field)
        if chosen[field] != getattr(row, field) and Scheduler.YUNIKORN in (row.scheduler, row.holder):
            raise RuleBroken("YuniKorn holds Tenure's queues there. Switch to no scheduler first.", field=field)
    owned = row.cluster.namespaces.filter(name=chosen["yunikorn_namespace"], is_foreign=False)
    if chosen["scheduler"] == Scheduler.YUNIKORN and owned.exists():
        raise RuleBroken("That namespace is a tenant's, who could then edit every queue.", field="yunikorn_namespace")
    return chosen


def set_scheduler(*, actor: Actor, cluster: Cluster, **changes: str) -> Queueing:
    """Takes any of CHOICES; what is left out stays. Admission enforces compute until the scheduler is seen to."""
    require_operator(actor)
    # The cluster is asked before the lock is taken, so that one that is slow holds up nobody else's writes.
    proposed = Queueing(cluster=cluster, **_chosen(queries.queueing_of(cluster), changes))
    installed.check(proposed)
    with transaction.atomic():
        lock_tree(cluster)
        row = queries.queueing_of(cluster)
        old = {field: getattr(row, field) for field in CHOICES}
        new = _chosen(row, {field: getattr(proposed, field) for field in CHOICES})
        _store(row, **new, **({} if new["scheduler"] == row.scheduler else {"counted": False}))
        if new != old:
            audit.record(actor, "cluster.scheduler_set", None, cluster, old=old, new=new)
    return queries.queueing_of(cluster)


def _check_shares(shares: int) -> None:
    if not fairness.FEWEST_SHARES <= shares <= fairness.MOST_SHARES:
        raise BadInput(f"Give from {fairness.FEWEST_SHARES} to {fairness.MOST_SHARES} shares.", field="shares")


def preview_fairness(*, actor: Actor, cluster: Cluster, shares: int | None = None) -> FairnessPreview:
    """What would be written, and what each of the cluster's priority levels would give up for it."""
    require_operator(actor, writing=False)
    shares = queries.fairness_of(cluster).shares if shares is None else shares
    _check_shares(shares)
    manifest = "---\n".join(map(written, queries.fairness_objects(cluster, shares)))
    try:
        return FairnessPreview(fairness.dilution(api_of(cluster).all(fairness.LEVEL), shares), manifest)
    except ClusterError as error:
        return FairnessPreview([], manifest, f"The priority levels of {cluster} cannot be read: {error}")


@transaction.atomic
def set_fairness(*, actor: Actor, cluster: Cluster, enabled: bool | None = None, shares: int | None = None) -> Fairness:
    require_operator(actor)
    lock_tree(cluster)
    row = queries.fairness_of(cluster)
    old = {"enabled": row.enabled, "shares": row.shares}
    new = {"enabled": row.enabled if enabled is None else enabled, "shares": row.shares if shares is None else shares}
    _check_shares(new["shares"])
    _store(row, **new)
    if new != old:
        audit.record(actor, "cluster.fairness_set", None, cluster, old=old, new=new)
    return queries.fairness_of(cluster)


@transaction.atomic
def start_extender(*, actor: Actor, cluster: Cluster) -> str:
    """Gives kube-scheduler's configuration, once. Any earlier one stops working."""
    require_operator(actor)
    lock_tree(cluster)
    extender, _ = Extender.objects.update_or_create(
        cluster=cluster, defaults={"sealed_secret": seal(secrets.token_hex(24))}
    )
    audit.record(actor, "cluster.extender_started", None, cluster)
    needs_push()
    return queries.extender_configuration(extender)


@transaction.atomic
def stop_extender(*, actor: Actor, cluster: Cluster) -> None:
    require_operator(actor)
    lock_tree(cluster)
    if Extender.objects.filter(cluster=cluster).delete()[0]:
        audit.record(actor, "cluster.extender_stopped", None, cluster)
        needs_push()
