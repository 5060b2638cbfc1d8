"""What Tenure's account needs for namespace profiles and adoption."""

from tenants.clusters.labels import Object


def objects() -> list[Object]:
    return []
