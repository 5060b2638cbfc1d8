"""Which names a new namespace may have."""

from collections.abc import Collection, Container

from django.db.models import Q

from tenants.clusters.models import Cluster
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.names import DNS_LABEL, DNS_LABEL_HINT, free_label

_RESERVED_PREFIXES = ("kube-", "tenure-")
# A service in a namespace named after a top-level domain would answer other tenants' lookups of outside hosts.
_RESERVED = {"default", "com", "org", "net", "edu", "gov", "io"}


def is_reserved(cluster: Cluster, name: str) -> bool:
    # A platform namespace that does not exist yet is still let into every tenant's network.
    return name.startswith(_RESERVED_PREFIXES) or name in _RESERVED or name in cluster.platform_namespaces


def reserved(cluster: Cluster) -> Q:
    """`is_reserved` as a filter."""
    return Q(name__in=[*_RESERVED, *cluster.platform_namespaces]) | Q(name__regex=f"^({'|'.join(_RESERVED_PREFIXES)})")


def taken(cluster: Cluster, among: Collection[str]) -> set[str]:
    """Has each of these names that is in use, and may have others."""
    # A database takes only so many parameters, and past a few hundred it is as quick to read every name.
    only = Q(name__in=among) if len(among) < 500 else Q()
    ours, others = (
        rows.filter(only).values_list("name", flat=True) for rows in (cluster.namespaces, cluster.other_namespaces)
    )
    return set(ours.union(others))


def suggest(cluster: Cluster, text: str) -> str:
    """A valid, free name that resembles the text."""
    stem = free_label(text, lambda _: False, "namespace")
    stem = f"ns-{stem}" if f"{stem}-".startswith(_RESERVED_PREFIXES) else stem
    return free_label(stem, lambda name: is_reserved(cluster, name) or name in taken(cluster, [name]), "namespace")


def check(cluster: Cluster, name: str, tenant_slug: str, in_use: Container[str]) -> None:
    if not DNS_LABEL.fullmatch(name):
        raise BadInput(f"{DNS_LABEL_HINT} {suggest(cluster, name[:100])} would do.", field="name")
    if (barred := is_reserved(cluster, name)) or name in in_use:
        other = suggest(cluster, f"{tenant_slug[:30]}-{name}")
        raise RuleBroken(f"{name} is {'reserved' if barred else 'taken'} on {cluster}. {other} is free.", field="name")
