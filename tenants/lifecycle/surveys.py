"""What an operator reads before adopting a namespace or enforcing it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Sum

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError, Kind, Kubernetes
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.clusters.queries import api_of
from tenants.namespaces import manifests, names, queries
from tenants.namespaces.models import Mode, Namespace, OtherNamespace
from tenants.org.access import Actor, require_operator
from tenants.org.errors import Unavailable
from tenants.quota.ledger import reader
from tenants.quota.resources import PODS
from tenants.quota.sizes import Size
from tenants.schedulers import installed

_OWN_RULES = adapter.NETWORK_POLICY, adapter.LIMIT_RANGE, Kind("v1", "ResourceQuota", "resourcequotas")


def unmanaged(actor: Actor) -> QuerySet[OtherNamespace]:
    return OtherNamespace.objects.select_related("cluster") if actor.is_operator else OtherNamespace.objects.none()


def adoptable(actor: Actor, cluster: Cluster) -> QuerySet[OtherNamespace]:
    # One that was adopted a moment ago keeps its row here until the observer has seen our labels on it.
    ours = cluster.namespaces.filter(is_foreign=False, name=OuterRef("name"))
    barred = names.reserved(cluster) | Q(name__in=installed.homes(cluster))
    return unmanaged(actor).filter(~Exists(ours), cluster=cluster).exclude(barred)


def present_use(cluster: Cluster, rows: Collection[OtherNamespace]) -> dict[str, Size | None]:
    """By name; None while it is being counted."""
    reading = reader.read(cluster.name, namespaces=[row.name for row in rows])
    return {row.name: reading.in_namespace[row.name] if reading.counts(PODS) else None for row in rows}


def observed(actor: Actor) -> QuerySet[Namespace]:
    """Those in observe mode, each with how often it `would_refuse`, and when it last did."""
    let_in = Q(refusals__enforced=False)
    rows = queries.namespaces(actor).filter(mode=Mode.OBSERVE, release_asked_at=None)
    return rows.annotate(
        would_refuse=Sum("refusals__count", filter=let_in, default=0), last_at=Max("refusals__at", filter=let_in)
    )


class ClassInUse(NamedTuple):
    name: str
    pods: int
    is_allowed: bool  # it is the cluster's default, or the tenant holds quota for it


class Binding(NamedTuple):
    name: str
    role: str
    subjects: list[str]


@dataclass
class Survey:
    pods: int
    without_requests: int
    pod_security: str
    pod_security_warnings: list[str]  # the running pods that the guard rail would have refused
    priority_classes: list[ClassInUse]
    bindings: list[Binding]
    own_rules: list[str]  # network policies, limit ranges and resource quotas


def _theirs(api: Kubernetes, kind: Kind, namespace: str) -> list[Object]:
    return api.all(kind, namespace, labelSelector=f"!{labels.MANAGED}")


def _binding(found: Object) -> Binding:
    subjects = [
        f"{subject['kind']} {'/'.join(filter(None, [subject.get('namespace'), subject['name']]))}"
        for subject in found.get("subjects") or ()
    ]
    return Binding(found["metadata"]["name"], f"{found['roleRef']['kind']}/{found['roleRef']['name']}", subjects)


def _lacks_requests(pod: Object) -> bool:
    requests = (container.get("resources", {}).get("requests", {}) for container in pod["spec"]["containers"])
    return any(not {"cpu", "memory"} <= given.keys() for given in requests)


def survey(actor: Actor, row: Namespace | OtherNamespace) -> Survey:
    """Read from the cluster now. It leaves out what Tenure put there."""
    require_operator(actor, writing=False)
    api, tenants = api_of(row.cluster), [row.tenant_id] if isinstance(row, Namespace) else []
    classes, bare = Counter[str](), 0
    try:
        live = api.get(adapter.NAMESPACE, row.name)
        for pods, _ in api.pages(adapter.POD, row.name, fieldSelector="status.phase!=Succeeded,status.phase!=Failed"):
            classes.update(pod["spec"].get("priorityClassName", "") for pod in pods)
            bare += sum(map(_lacks_requests, pods))
        bindings = list(map(_binding, _theirs(api, adapter.ROLE_BINDING, row.name)))
        rules = [f"{k.name}/{found['metadata']['name']}" for k in _OWN_RULES for found in _theirs(api, k, row.name)]
        level = (manifests.profile_of(row) if isinstance(row, Namespace) else manifests.STANDARD).pod_security
        labelled = {"metadata": {"labels": {manifests.POD_SECURITY: level}}}
        warnings = api.warnings(adapter.NAMESPACE, row.name, labelled) if classes else []
    except ClusterError as error:
        raise Unavailable(f"{row.cluster} could not be read: {error}") from error
    reading = reader.read(row.cluster.name, tenants)
    allowed = {
        reading.meta.get("default_class"),
        *(c for record in reading.records.values() for c in record["classes"]),
    }
    return Survey(
        pods=classes.total(),
        without_requests=bare,
        pod_security=labels.labels_of(live).get(manifests.POD_SECURITY, "") if live else "",
        pod_security_warnings=warnings,
        priority_classes=[ClassInUse(name, pods, name in allowed) for name, pods in sorted(classes.items()) if name],
        bindings=bindings,
        own_rules=rules,
    )
