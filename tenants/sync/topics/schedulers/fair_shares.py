"""Keeping a cluster's API Priority and Fairness objects."""

from datetime import datetime

from django.utils import timezone

from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.schedulers import fairness, queries
from tenants.schedulers.models import Fairness
from tenants.sync.topics.schedulers import attempts
from tenants.sync.topics.schedulers.holdings import Holdings


def wanted(cluster: Cluster, row: Fairness) -> list[Object]:
    return queries.fairness_objects(cluster, row.shares) if row.enabled else []


def is_due(cluster: Cluster, now: datetime) -> bool:
    return attempts.is_due(queries.fairness_of(cluster), now)


def push(cluster: Cluster) -> None:
    def keep() -> str:
        objects, held = wanted(cluster, row), Holdings(api_of(cluster), fairness.KINDS)
        for body in objects:
            held.put(body)
        for found in held.unwanted(objects):
            held.remove(found)
        return attempts.digest(objects)

    row = queries.fairness_of(cluster)
    if attempts.is_due(row, timezone.now()):
        attempts.attempt(row, keep)
