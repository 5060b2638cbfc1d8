"""Charging, as a task that paces itself."""

import time
from datetime import datetime

from celery import shared_task

from tenants.budgets import calendar, charging
from tenants.budgets.pricing import Holders
from tenants.clusters.models import Cluster
from tenants.nodes.holders import spans
from tenants.org.pushes import wake
from tenants.quota.ledger.connection import redis
from tenants.sync.turns import turn

RESTING = "tenure:charging:resting"
# A round is followed by a rest of ten times its length, within these bounds. With the observer's and the sweep's own
# intervals, that keeps a balance less than a minute behind.
REST_SECONDS = (4, 30)


def holders_of(cluster: Cluster) -> Holders:
    ever = (calendar.moment(calendar.start_of(day)) for day in (calendar.EARLIEST, calendar.LATEST))
    return {
        node: sorted(
            [calendar.second(span.start), calendar.second(span.end) if span.end else calendar.FOREVER, span.holder_id]
            for span in held
        )
        for node, held in spans(cluster, *ever).items()
    }


def wake_if_due(now: datetime) -> None:
    if not redis().exists(RESTING) and charging.has_work(now):
        wake("tenure.charge")


@shared_task(name="tenure.charge")
def charge() -> None:
    with turn("tenure:turn:charge") as token:
        if token:
            started = time.monotonic()
            charging.charge(holders_of)
            least, most = REST_SECONDS
            redis().set(RESTING, "", ex=min(most, max(least, int(10 * (time.monotonic() - started)))))
