"""What Tenure's account needs for placing pods on owned nodes."""

from tenants.clusters.labels import Object


def objects() -> list[Object]:
    return []
