"""One try at a push, and the record of how it went."""

import hashlib
import logging
from collections.abc import Callable
from datetime import datetime

import orjson
from django.db.models import F

from tenants.clusters.adapter import ClusterError, Unreachable
from tenants.org.errors import TenureError
from tenants.org.notifications import notify
from tenants.org.pushes import needs_push, wake
from tenants.org.queries import operators
from tenants.schedulers.models import Fairness, Queueing
from tenants.sync.turns import retry_time

log = logging.getLogger(__name__)
Row = Queueing | Fairness
FAILURES_UNTOLD = 1


class NotYet(Exception):
    """Nothing is wrong, but the push has to be tried again."""


def digest(content: object) -> str:
    return hashlib.sha256(orjson.dumps(content)).hexdigest()


def is_due(row: Row, now: datetime) -> bool:
    return row.retry_at <= now if row.retry_at else row.pushed < row.wanted


def _tell_operators(row: Row, error: str) -> None:
    """Once for each spell of failure."""
    what = "queues" if isinstance(row, Queueing) else "fairness objects"
    event, title = f"cluster:{row.cluster_id}:{what}:{row.pushed}", f"The {what} of {row.cluster} cannot be written"
    notify(operators(), event, title, body=error, link=f"/scheduling/?cluster={row.cluster}")


def attempt(row: Row, step: Callable[[], str]) -> None:
    """`step` gives the digest of what the cluster now holds."""
    stored, error = type(row).objects.filter(pk=row.pk), ""
    try:
        held = step()
    except (ClusterError, TenureError, NotYet) as trouble:
        is_race = isinstance(trouble, ClusterError) and trouble.status == 409
        error = "" if is_race or isinstance(trouble, NotYet) else str(trouble)
        if error and row.failures >= FAILURES_UNTOLD and not isinstance(trouble, Unreachable):
            _tell_operators(row, error)
        stored.update(digest="", error=error, failures=row.failures + 1, retry_at=retry_time(row.failures, 30))
    else:
        # Drift that was reported meanwhile must not be forgotten.
        if not stored.filter(wanted=row.wanted).update(digest=held):
            stored.update(digest="")
        stored.update(pushed=row.wanted, error="", failures=0, retry_at=None)
    if error and error != row.error:
        log.warning("%s: %s", row.cluster, error)
    if bool(error) != bool(row.error):
        needs_push()  # admission enforces compute for as long as the scheduler's figures may be stale


def distrust(row: Row) -> None:
    """Have a worker compare the cluster with what is wanted."""
    type(row).objects.filter(pk=row.pk).update(wanted=F("wanted") + 1, digest="")
    wake("tenure.push_cluster", row.cluster_id)
