"""What Tenure's account needs for queueing schedulers, fairness and measured use."""

from tenants.clusters import labels
from tenants.clusters.adapter import RBAC
from tenants.clusters.install.parts import KEEP, READ, binding, plain, rule
from tenants.clusters.labels import Object

_KUEUE, _FLOW_CONTROL = "kueue.x-k8s.io", "flowcontrol.apiserver.k8s.io"
_SCHEMAS = " ".join(f"tenure-{callers} tenure-{callers}-lists" for callers in ("people", "workloads", "signed-in"))


def objects() -> list[Object]:
    own = [
        rule("", "configmaps", READ, "yunikorn-configs yunikorn-defaults"),
        rule("", "configmaps", "create patch", "yunikorn-configs"),
        rule(_KUEUE, "cohorts clusterqueues", KEEP),
        rule(_KUEUE, "localqueues resourceflavors", READ),
        rule(_KUEUE, "localqueues", "create patch delete", "default"),
        rule(_KUEUE, "resourceflavors", "create patch delete", "tenure"),
        rule(_FLOW_CONTROL, "flowschemas prioritylevelconfigurations", READ),
        rule(_FLOW_CONTROL, "flowschemas", "create patch delete", f"tenure-platform {_SCHEMAS}"),
        rule(
            _FLOW_CONTROL, "prioritylevelconfigurations", "create patch delete", "tenure-tenants tenure-tenants-lists"
        ),
        rule("metrics.k8s.io", "nodes pods", "list"),
    ]
    # So that people can see why their work waits.
    viewers = {"labels": {labels.AGGREGATE_TO + "viewer": "true"}}
    return [
        plain(RBAC, "ClusterRole", "tenure-schedulers", rules=own),
        binding("tenure-schedulers"),
        plain(
            RBAC, "ClusterRole", "tenure-viewer-queues", viewers, rules=[rule(_KUEUE, "localqueues workloads", READ)]
        ),
    ]
