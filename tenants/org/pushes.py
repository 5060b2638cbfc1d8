"""How a write says that the ledger or the clusters must follow."""

import logging
from collections.abc import Sequence

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

from tenants.org import trail
from tenants.org.models import Push, Tenant
from tenants.org.store import redis

log = logging.getLogger(__name__)
WAITING_SECONDS = 3  # after which a message is taken for lost


def needs_push(namespaces_under: Tenant | None = None, *, only: Tenant | None = None) -> None:
    """Bring the ledger up to date after commit, and with it every namespace under the tenant, if one is given.

    `only` spares workers reading the whole tree. It promises that the write did no more than add that tenant, or give
    it namespaces, roles or delegated quota.
    """
    under = namespaces_under.pk if namespaces_under else None
    trail.leave(Push(namespaces_under=under, only=only.pk if only else None))
    # An import makes thousands of writes in one transaction, and one message serves them all.
    if not any(waiting is _wake_dispatch for _, waiting, *_ in transaction.get_connection().run_on_commit):
        transaction.on_commit(_wake_dispatch)


def _wake_dispatch() -> None:
    wake("tenure.dispatch")


def waiting_key(task: str, arguments: Sequence[object]) -> str:
    """Set while a message is queued. The worker deletes it before the task reads anything."""
    return f"tenure:waiting:{task}:{list(arguments)}"


def wake(task: str, *arguments: object) -> None:
    """Send a worker a message, unless the same one is waiting. Losing it only costs time: the sweep finds the work."""
    try:
        if redis().set(waiting_key(task, arguments), 1, nx=True, ex=WAITING_SECONDS):
            current_app.send_task(task, arguments, ignore_result=True)
    except (OperationalError, RedisError) as error:
        log.warning("Redis did not take the message %s, so its work waits for the next sweep: %s", task, error)
