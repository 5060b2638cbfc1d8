"""How budgets take part in syncing."""

from datetime import datetime

from tenants.budgets import alerts, holds, metering
from tenants.budgets.sightings import READERS
from tenants.clusters.models import Cluster
from tenants.org.store import redis
from tenants.quota.ledger.policy import Policy
from tenants.sync.topics.base import Observing, Topic
from tenants.sync.topics.budgets import tap, tasks

SLOW_SWEEP_SECONDS = 30


class Budgets(Topic):
    def shape(self, cluster: Cluster, policy: Policy, now: datetime) -> None:
        refusals, changes_at = holds.of_all(policy.tenants, now)
        for pk, refusal in refusals.items():
            policy.marks[pk]["hold"] = refusal
        policy.changes_at += changes_at

    def sweep(self, now: datetime) -> None:
        tasks.wake_if_due(now)
        if redis().set("tenure:budgets:swept", 1, nx=True, ex=SLOW_SWEEP_SECONDS):
            alerts.warn_of_ends(now)
            metering.retire()

    def observe(self, session: Observing) -> None:
        for kind in READERS:
            meter = tap.MeterTap(session.cluster.name, kind)
            session.tap(kind, meter)
            session.repeat(meter.flush, tap.FLUSH_SECONDS)
