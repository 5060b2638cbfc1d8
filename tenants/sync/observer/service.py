"""The observer process: a session for each cluster that no other observer has."""

import contextlib
import logging
import threading

from django.db import DatabaseError, InterfaceError, connections
from redis import RedisError

from tenants.clusters.models import Cluster
from tenants.quota.ledger.connection import Ledger
from tenants.quota.ledger.counter import Counter, LedgerLost
from tenants.sync.observer.session import Session
from tenants.sync.turns import turn

log = logging.getLogger(__name__)


def observe(stop: threading.Event, names: list[str]) -> None:
    """Until `stop` is set. With no names, every cluster."""
    threads: dict[int, threading.Thread] = {}
    clusters: list[Cluster] = []
    while not stop.is_set():
        try:
            clusters = list(Cluster.objects.filter(name__in=names) if names else Cluster.objects.all())
        except (DatabaseError, InterfaceError):
            connections.close_all()
        for cluster in clusters:
            if cluster.pk not in threads or not threads[cluster.pk].is_alive():
                threads[cluster.pk] = threading.Thread(target=_take_turn, args=(cluster, stop), daemon=True)
                threads[cluster.pk].start()
        stop.wait(1)
    for thread in threads.values():
        thread.join(2)


def _take_turn(cluster: Cluster, stop: threading.Event) -> None:
    ledger = Ledger(cluster.name)
    with contextlib.suppress(LedgerLost, RedisError), turn(ledger.prefix + "observer") as token:
        if token:
            log.info("Observing %s", cluster)
            Session(cluster, Counter(ledger, token)).run(stop)
