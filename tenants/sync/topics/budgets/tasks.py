"""Charging, as a task that paces itself."""

import time
from datetime import datetime

from celery import shared_task

from tenants.budgets import calendar, charging
from tenants.budgets.pricing import Holders
from tenants.clusters.models import Cluster
from tenants.nodes.holders import spans
from tenants.org.pushes import wake
from tenants.org.store import redis
from tenants.sync.turns import turn

RESTING, STEADY = "tenure:charging:resting", "tenure:charging:steady"
# The next round starts after ten times the length of the last, within these bounds. While nothing changes it can wait
# far longer. With the observer's and the sweep's own intervals, that keeps a balance less than a minute behind.
REST_SECONDS, REST_FACTOR, STEADY_FACTOR = (4, 30), 10, 500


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
    resting, steady = redis().mget(RESTING, STEADY)
    if not resting and (charging.has_changes() if steady else charging.has_work(now)):
        wake("tenure.charge")


@shared_task(name="tenure.charge")
def charge() -> None:
    with turn("tenure:turn:charge") as token:
        if token:
            started, changed = time.monotonic(), charging.has_changes()
            charging.charge(holders_of)
            length, (least, most) = time.monotonic() - started, REST_SECONDS
            for key, factor in ((RESTING, REST_FACTOR), (STEADY, REST_FACTOR if changed else STEADY_FACTOR)):
                redis().set(key, 1, ex=max(least, int(min(most, factor * length) - length)))
