"""What a namespace should hold. Every field that matters is stated, so that server-side apply owns it."""

from collections.abc import Iterable
from typing import NamedTuple

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import Kind
from tenants.clusters.install.roles import DAEMON_SETS, HANDED_OUT, NETWORK_POLICIES
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster
from tenants.namespaces.models import GuardRail, Namespace, PodSecurity, Profile, Reach
from tenants.namespaces.profiles import extras
from tenants.org.models import Role

STANDARD = Profile(name="Standard")
POD_SECURITY = "pod-security.kubernetes.io/enforce"
# Names the labels that came from the profile, so that a change to them is seen as drift.
PROFILE_LABELS = "tenure.internal/profile-labels"
# The kinds that Tenure keeps inside every namespace. A profile can add others.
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


def profile_of(namespace: Namespace) -> Profile:
    return namespace.profile or STANDARD


def _pod_security(namespace: Namespace) -> str:
    level, own = profile_of(namespace).pod_security, (namespace.labels_before or {}).get(POD_SECURITY)
    # The standard never loosens what an adopted namespace had. A profile does, since someone chose it.
    return own if own == PodSecurity.RESTRICTED and not namespace.profile else level


def namespace_object(namespace: Namespace) -> Object:
    body = _managed(adapter.NAMESPACE, namespace.name)
    metadata = body["metadata"]
    if more := profile_of(namespace).labels:
        for key, value in more.items():
            metadata["labels"][key] = extras.filled(value, namespace)[:63].rstrip("-_.")
        metadata["annotations"] = {PROFILE_LABELS: ",".join(sorted(more))}
    metadata["labels"] |= {
        labels.NAMESPACE_KEY: namespace.key,
        labels.TENANT: str(namespace.tenant_id),
        labels.MODE: namespace.mode,
    }
    if GuardRail.POD_SECURITY not in namespace.withheld:
        metadata["labels"] |= dict.fromkeys((POD_SECURITY, "pod-security.kubernetes.io/warn"), _pod_security(namespace))
    return body


def _isolation(namespace: Namespace, cluster: Cluster) -> Object:
    sources: list[Object] = [{"podSelector": {}}]
    if profile_of(namespace).network == Reach.TENANT:
        sources.append({"namespaceSelector": {"matchLabels": {labels.TENANT: str(namespace.tenant_id)}}})
    if cluster.platform_namespaces:
        platform = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": cluster.platform_namespaces}
        sources.append({"namespaceSelector": {"matchExpressions": [platform]}})
    isolation = {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from": sources}]}
    return _managed(adapter.NETWORK_POLICY, "tenure-isolation", namespace.name, spec=isolation)


def _extras(namespace: Namespace, *, bindings: bool) -> list[Object]:
    found = extras.objects(profile_of(namespace).extra_objects, namespace)
    return [body for body in found if (extras.kind_key(body) == adapter.ROLE_BINDING.name) == bindings]


def guard_rails(namespace: Namespace, cluster: Cluster) -> list[Object]:
    """All that must be in place before anyone is let in."""
    profile, found = profile_of(namespace), []
    if profile.network != Reach.OWN and GuardRail.NETWORK_POLICY not in namespace.withheld:
        found.append(_isolation(namespace, cluster))
    if profile.default_requests and GuardRail.DEFAULT_REQUESTS not in namespace.withheld:
        defaults = {"limits": [{"type": "Container", "defaultRequest": profile.default_requests}]}
        found.append(_managed(adapter.LIMIT_RANGE, "tenure-defaults", namespace.name, spec=defaults))
    return found + _extras(namespace, bindings=False)


def cluster_roles(profile: Profile, role: str) -> list[str]:
    found = list(profile.roles.get(role, ()))
    if role in (Role.MEMBER, Role.ADMIN):
        found += [DAEMON_SETS] if profile.daemon_sets else []
        found += [NETWORK_POLICIES] if profile.network == Reach.OWN else []
    return found


def access(namespace: Namespace, cluster: Cluster, roles: Iterable[tuple[str, Person]]) -> list[Object]:
    """A binding for each cluster role that somebody holds here, and the profile's own bindings."""
    people: dict[str, set[Person]] = {}
    for role, person in roles:
        for cluster_role in cluster_roles(profile_of(namespace), role):
            people.setdefault(cluster_role, set()).add(person)
    return [
        _managed(
            adapter.ROLE_BINDING,
            cluster_role if cluster_role in HANDED_OUT else f"tenure-role-{cluster_role}",
            namespace.name,
            roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": cluster_role},
            subjects=[subject for person in sorted(holders) for subject in subjects(cluster, person)],
        )
        for cluster_role, holders in sorted(people.items())
    ] + _extras(namespace, bindings=True)
