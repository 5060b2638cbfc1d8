"""The roles that Tenure hands out in namespaces."""

from tenants.clusters.adapter import RBAC
from tenants.clusters.install.parts import READ, WRITE, extensible_role, plain, rule
from tenants.clusters.labels import Object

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
# Bound only where a profile says so.
DAEMON_SETS, NETWORK_POLICIES = "tenure-daemonsets", "tenure-network-policies"
HANDED_OUT = ("tenure-viewer", "tenure-member", DAEMON_SETS, NETWORK_POLICIES)


def objects() -> list[Object]:
    viewer = [
        *(rule(group, resources, READ) for group, resources in WORKLOADS.items()),
        rule("", "pods/log pods/status events endpoints limitranges resourcequotas namespaces", READ),
        rule("apps", f"controllerrevisions daemonsets {SCALES}", READ),
        rule("events.k8s.io", "events", READ),
        rule("discovery.k8s.io", "endpointslices", READ),
        rule("networking.k8s.io", "networkpolicies", READ),
        rule("metrics.k8s.io", "pods", READ),
        rule("tenure.internal", "tenants", READ),
    ]
    member = [
        *(rule(group, resources, WRITE) for group, resources in WORKLOADS.items()),
        rule("", "secrets", f"{READ} {WRITE}"),
        rule("", "pods/exec pods/attach pods/portforward", "get create"),
        rule("", "pods/eviction", "create"),
        rule("", "pods/resize pods/ephemeralcontainers", "get update patch"),
        rule("apps", SCALES, "update patch"),
    ]
    return [
        *extensible_role("viewer", viewer),
        *extensible_role("member", member, includes="viewer"),
        plain(RBAC, "ClusterRole", DAEMON_SETS, rules=[rule("apps", "daemonsets", WRITE)]),
        plain(RBAC, "ClusterRole", NETWORK_POLICIES, rules=[rule("networking.k8s.io", "networkpolicies", WRITE)]),
    ]
