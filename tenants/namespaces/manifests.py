"""What a namespace should hold. Every field that matters is stated, so that server-side apply owns it."""

from collections.abc import Iterable
from typing import NamedTuple

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import Kind
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.namespaces.models import Namespace
from tenants.org.models import Role

# Requests only: a default limit would make invalid any pod that requests more than it.
DEFAULT_REQUESTS = {"cpu": "100m", "memory": "128Mi"}
CLUSTER_ROLES = {Role.VIEWER: "tenure-viewer", Role.MEMBER: "tenure-member", Role.ADMIN: "tenure-member"}
# The kinds that Tenure keeps inside a namespace, repairs and prunes.
KINDS = {kind.name: kind for kind in (adapter.LIMIT_RANGE, adapter.NETWORK_POLICY, adapter.ROLE_BINDING)}


class Person(NamedTuple):
    key: str
    email: str


def _managed(kind: Kind, name: str, namespace: str = "", **content: object) -> Object:
    return labels.managed(kind.api_version, kind.name, name, namespace, **content)


def account_name(person_key: str) -> str:
    return f"person-{person_key}"


def account(person: Person) -> Object:
    """A person's identity in the cluster. It lives where no tenant can run a pod as it."""
    body = _managed(adapter.SERVICE_ACCOUNT, account_name(person.key), labels.PEOPLE_NAMESPACE)
    body["metadata"]["annotations"] = {"tenure.internal/email": person.email}
    return body | {"automountServiceAccountToken": False}


def subjects(cluster: Cluster, person: Person) -> list[Object]:
    own = [{"kind": "ServiceAccount", "name": account_name(person.key), "namespace": labels.PEOPLE_NAMESPACE}]
    if cluster.oidc_client_id:
        name = cluster.oidc_username_prefix + person.email
        own.append({"kind": "User", "apiGroup": "rbac.authorization.k8s.io", "name": name})
    return own


def namespace_object(namespace: Namespace) -> Object:
    body = _managed(adapter.NAMESPACE, namespace.name)
    body["metadata"]["labels"] |= {
        labels.NAMESPACE_KEY: namespace.key,
        labels.TENANT: str(namespace.tenant_id),
        labels.MODE: namespace.mode,
        "pod-security.kubernetes.io/enforce": "baseline",
        "pod-security.kubernetes.io/warn": "baseline",
    }
    return body


def guard_rails(namespace: Namespace, cluster: Cluster) -> list[Object]:
    sources: list[Object] = [{"podSelector": {}}]
    if cluster.platform_namespaces:
        platform = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": cluster.platform_namespaces}
        sources.append({"namespaceSelector": {"matchExpressions": [platform]}})
    isolation = {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from": sources}]}
    defaults = {"limits": [{"type": "Container", "defaultRequest": DEFAULT_REQUESTS}]}
    return [
        _managed(adapter.NETWORK_POLICY, "tenure-isolation", namespace.name, spec=isolation),
        _managed(adapter.LIMIT_RANGE, "tenure-defaults", namespace.name, spec=defaults),
    ]


def access(namespace: Namespace, cluster: Cluster, roles: Iterable[tuple[str, Person]]) -> list[Object]:
    """A binding for each of our cluster roles that somebody holds here."""
    people: dict[str, set[Person]] = {}
    for role, person in roles:
        if cluster_role := CLUSTER_ROLES.get(Role(role)):
            people.setdefault(cluster_role, set()).add(person)
    return [
        _managed(
            adapter.ROLE_BINDING,
            cluster_role,
            namespace.name,
            roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": cluster_role},
            subjects=[subject for person in sorted(holders) for subject in subjects(cluster, person)],
        )
        for cluster_role, holders in sorted(people.items())
    ]
