"""The signs by which a worker, beat and an observer are known to be doing their work."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from celery import Celery, signals
from kombu import Queue

from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of, clusters
from tenants.quota.ledger.connection import redis
from tenants.sync import health


class _Recurring:
    patience_seconds: float = 60
    complaint: str
    _seen_at = float("-inf")

    def saw(self, **_: Any) -> None:
        self._seen_at = time.monotonic()

    def trouble(self) -> str:
        return self.complaint if time.monotonic() - self._seen_at > health.SILENT_AFTER_SECONDS else ""


class Beat(_Recurring):
    complaint = "It has not sent a task lately."

    def __init__(self) -> None:
        signals.after_task_publish.connect(self.saw, weak=False)


class Worker(_Recurring):
    """It sends itself messages, on a queue that no other worker reads. One that is run proves its connection to the
    broker, its loop and a free thread, whatever beat and the other workers are doing."""

    complaint = "It has not run its own messages lately."

    def __init__(self, app: Celery) -> None:
        self._app, self._queue = app, f"tenure:worker:{secrets.token_hex(8)}"

        @app.task(name="tenure.echo", shared=False)
        def echo() -> None:
            self.saw()

        # Undeclared, so that it leaves nothing behind in Redis.
        app.amqp.queues.select_add(Queue(self._queue, routing_key=self._queue, no_declare=True))

    def trouble(self) -> str:
        if not redis().exists(self._queue):
            self._app.send_task("tenure.echo", queue=self._queue, expires=health.SILENT_AFTER_SECONDS)
            redis().expire(self._queue, health.SILENT_AFTER_SECONDS)
        return super().trouble()


class Observer:
    """A cluster that answers and is not being watched is the observers' fault. One that does not answer is not: it
    shows in the metrics, and restarting for it would blind the other clusters too."""

    patience_seconds: float = 300  # the first list of a very large cluster takes minutes

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def trouble(self) -> str:
        mine = clusters().filter(name__in=self._names) if self._names else clusters()
        silent = [cluster for cluster in mine if not health.pulse_of(health.observer_of(cluster.name)).alive]
        with ThreadPoolExecutor(32) as pool:
            neglected = [each.name for each, up in zip(silent, pool.map(_answers, silent), strict=True) if up]
        return f"The watches of {', '.join(neglected)} are silent." if neglected else ""


def _answers(cluster: Cluster) -> bool:
    try:
        for kind in (adapter.POD, adapter.CLAIM, adapter.SERVICE, adapter.NAMESPACE):
            api_of(cluster).call("GET", kind.path(), limit=1)
    except ClusterError:
        return False
    return True
