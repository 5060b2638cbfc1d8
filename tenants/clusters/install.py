"""The manifest that a cluster's administrator applies once: Tenure's account, and the roles that it hands out."""

import yaml

from tenants.clusters import labels
from tenants.clusters.adapter import RBAC
from tenants.clusters.labels import PEOPLE_NAMESPACE, PROBE_NAMESPACE, SYSTEM_NAMESPACE, Object

ACCOUNT = "tenure"
TOKEN_SECRET = "tenure-token"
WEBHOOK_CONFIGURATION, PROBE_CONFIGURATION = "tenure", "tenure-probe"
# Deleting this binding is the off switch: without it Tenure is not allowed to put the webhooks back.
SWITCH_BINDING = "tenure-webhooks"
SWITCH_OFF = f"kubectl delete clusterrolebindings,validatingwebhookconfigurations -l {labels.SWITCH}=webhooks"
READ_TOKEN = (
    f"kubectl -n {SYSTEM_NAMESPACE} get secret {TOKEN_SECRET} -o go-template='{{{{.data.token | base64decode}}}}'"
)

READ = "get list watch"
WRITE = "create update patch delete deletecollection"
KEEP = f"{READ} create patch delete"

# What members may write and Tenure may count. No DaemonSets, RBAC, network policies or limit ranges, and no
# endpoints, through which a service could point into another tenant's namespace.
WORKLOADS = {
    "": "pods configmaps persistentvolumeclaims services serviceaccounts replicationcontrollers",
    "apps": "deployments replicasets statefulsets",
    "batch": "jobs cronjobs",
    "autoscaling": "horizontalpodautoscalers",
    "policy": "poddisruptionbudgets",
    "networking.k8s.io": "ingresses",
    "coordination.k8s.io": "leases",
}
SCALES = "deployments/scale replicasets/scale statefulsets/scale"


def _rule(group: str, resources: str, verbs: str, names: str = "") -> Object:
    rule = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    return rule | ({"resourceNames": names.split()} if names else {})


def _object(api_version: str, kind: str, name: str, metadata: Object | None = None, **content: object) -> Object:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **content}


def _binding(role: str, namespace: str = "", metadata: Object | None = None) -> Object:
    kind = "Role" if namespace else "ClusterRole"
    return _object(
        RBAC,
        f"{kind}Binding",
        role,
        {"namespace": namespace} if namespace else metadata,
        roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        subjects=[{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": SYSTEM_NAMESPACE}],
    )


def _extensible_role(name: str, rules: list[Object], includes: str = "") -> list[Object]:
    """A role that a site extends by labelling a ClusterRole of its own."""
    selectors = [{"matchLabels": {labels.AGGREGATE_TO + part: "true"}} for part in (name, includes) if part]
    label = {"labels": {labels.AGGREGATE_TO + name: "true"}}
    return [
        _object(RBAC, "ClusterRole", f"tenure-{name}", aggregationRule={"clusterRoleSelectors": selectors}),
        _object(RBAC, "ClusterRole", f"tenure-{name}-base", label, rules=rules),
    ]


def _tenant_roles() -> list[Object]:
    viewer = [
        *(_rule(group, resources, READ) for group, resources in WORKLOADS.items()),
        _rule("", "pods/log pods/status events endpoints limitranges resourcequotas namespaces", READ),
        _rule("apps", f"controllerrevisions daemonsets {SCALES}", READ),
        _rule("events.k8s.io", "events", READ),
        _rule("discovery.k8s.io", "endpointslices", READ),
        _rule("networking.k8s.io", "networkpolicies", READ),
        _rule("metrics.k8s.io", "pods", READ),
        _rule("tenure.internal", "tenants", READ),
    ]
    member = [
        *(_rule(group, resources, WRITE) for group, resources in WORKLOADS.items()),
        _rule("", "secrets", f"{READ} {WRITE}"),
        _rule("", "pods/exec pods/attach pods/portforward", "get create"),
        _rule("", "pods/eviction", "create"),
        _rule("", "pods/resize pods/ephemeralcontainers", "get update patch"),
        _rule("apps", SCALES, "update patch"),
    ]
    return _extensible_role("viewer", viewer) + _extensible_role("member", member, includes="viewer")


def _account() -> list[Object]:
    own = [
        _rule("", "namespaces limitranges", KEEP),
        _rule("networking.k8s.io", "networkpolicies", KEEP),
        _rule("rbac.authorization.k8s.io", "rolebindings", KEEP),
        _rule("tenure.internal", "tenants", KEEP),
        _rule("rbac.authorization.k8s.io", "clusterroles", "bind", "tenure-viewer tenure-member"),
        _rule("rbac.authorization.k8s.io", "clusterrolebindings", READ),
        _rule("", "serviceaccounts", "create patch", "default"),
        _rule("", "nodes", READ),
        _rule("scheduling.k8s.io", "priorityclasses", READ),
        _rule("admissionregistration.k8s.io", "validatingwebhookconfigurations", READ),
    ]
    configurations = f"{WEBHOOK_CONFIGURATION} {PROBE_CONFIGURATION}"
    webhooks = [
        _rule("admissionregistration.k8s.io", "validatingwebhookconfigurations", "create patch", configurations)
    ]
    people = [_rule("", "serviceaccounts", KEEP), _rule("", "serviceaccounts/token", "create")]
    token = {"namespace": SYSTEM_NAMESPACE, "annotations": {"kubernetes.io/service-account.name": ACCOUNT}}
    return [
        _object("v1", "ServiceAccount", ACCOUNT, {"namespace": SYSTEM_NAMESPACE}),
        _object("v1", "Secret", TOKEN_SECRET, token, type="kubernetes.io/service-account-token"),
        _object(RBAC, "ClusterRole", ACCOUNT, rules=own),
        _binding(ACCOUNT),
        *_extensible_role("counter", [_rule(group, resources, READ) for group, resources in WORKLOADS.items()]),
        _binding("tenure-counter"),
        _object(RBAC, "ClusterRole", SWITCH_BINDING, rules=webhooks),
        _binding(SWITCH_BINDING, metadata={"labels": {labels.SWITCH: "webhooks"}}),
        _object(RBAC, "Role", ACCOUNT, {"namespace": PEOPLE_NAMESPACE}, rules=people),
        _binding(ACCOUNT, PEOPLE_NAMESPACE),
        _object(RBAC, "Role", ACCOUNT, {"namespace": PROBE_NAMESPACE}, rules=[_rule("", "pods", "create")]),
        _binding(ACCOUNT, PROBE_NAMESPACE),
    ]


def _tenant_report_definition() -> Object:
    columns = {"CPU": "cpu", "Memory": "memory", "GPUs": "gpus", "Above": "above"}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {
            "openAPIV3Schema": {
                "type": "object",
                "description": "A read-only report of this namespace's quota and use, at every level of the tree.",
                "properties": {"status": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        },
        "additionalPrinterColumns": [
            *({"name": name, "type": "string", "jsonPath": f".status.summary.{key}"} for name, key in columns.items()),
            {"name": "As of", "type": "date", "jsonPath": ".status.asOf"},
        ],
    }
    # Namespaced, so that the roles above decide who reads it. A cluster-wide kind would need a ClusterRoleBinding for
    # each tenant, and the API server walks all of those on every request.
    spec = {
        "group": "tenure.internal",
        "scope": "Namespaced",
        "names": {"plural": "tenants", "singular": "tenant", "kind": "Tenant"},
        "versions": [version],
    }
    return _object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "tenants.tenure.internal", spec=spec)


def objects() -> list[Object]:
    restricted = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    namespaces = [SYSTEM_NAMESPACE, PEOPLE_NAMESPACE, PROBE_NAMESPACE]
    return [
        *(_object("v1", "Namespace", name, restricted) for name in namespaces),
        _tenant_report_definition(),
        *_tenant_roles(),
        *_account(),
    ]


def manifest() -> str:
    header = (
        "# Tenure's account and roles. Apply it as a cluster administrator; it changes nothing that is running.\n"
        f"# The token to register the cluster with:\n#   {READ_TOKEN}\n"
        f"# To switch Tenure's webhooks off (apply this again to switch them on):\n#   {SWITCH_OFF}\n"
    )
    return header + yaml.safe_dump_all(objects(), sort_keys=False, default_flow_style=None, width=120)
