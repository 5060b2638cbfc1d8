"""The pieces that the manifest is built from."""

from tenants.clusters import labels
from tenants.clusters.adapter import RBAC
from tenants.clusters.labels import SYSTEM_NAMESPACE, Object

ACCOUNT = "tenure"
READ = "get list watch"
WRITE = "create update patch delete deletecollection"
KEEP = f"{READ} create patch delete"


def rule(group: str, resources: str, verbs: str, names: str = "") -> Object:
    rule = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    return rule | ({"resourceNames": names.split()} if names else {})


def plain(api_version: str, kind: str, name: str, metadata: Object | None = None, **content: object) -> Object:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **content}


def binding(role: str, namespace: str = "", metadata: Object | None = None) -> Object:
    kind = "Role" if namespace else "ClusterRole"
    return plain(
        RBAC,
        f"{kind}Binding",
        role,
        {"namespace": namespace} if namespace else metadata,
        roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        subjects=[{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": SYSTEM_NAMESPACE}],
    )


def extensible_role(name: str, rules: list[Object], includes: str = "") -> list[Object]:
    """A role that a site extends by labelling a ClusterRole of its own."""
    selectors = [{"matchLabels": {labels.AGGREGATE_TO + part: "true"}} for part in (name, includes) if part]
    label = {"labels": {labels.AGGREGATE_TO + name: "true"}}
    return [
        plain(RBAC, "ClusterRole", f"tenure-{name}", aggregationRule={"clusterRoleSelectors": selectors}),
        plain(RBAC, "ClusterRole", f"tenure-{name}-base", label, rules=rules),
    ]
