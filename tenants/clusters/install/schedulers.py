"""What Tenure's account needs for queueing schedulers, fairness and measured use."""

from tenants.clusters.labels import Object


def objects() -> list[Object]:
    return []
