"""Tenure's own account, and the switch that takes its webhooks away."""

from tenants.clusters import labels
from tenants.clusters.adapter import RBAC
from tenants.clusters.install.parts import ACCOUNT, KEEP, READ, binding, extensible_role, plain, rule
from tenants.clusters.install.roles import WORKLOADS
from tenants.clusters.labels import PEOPLE_NAMESPACE, PROBE_NAMESPACE, SYSTEM_NAMESPACE, Object

TOKEN_SECRET = "tenure-token"
WEBHOOK_CONFIGURATION, PROBE_CONFIGURATION = "tenure", "tenure-probe"
# Deleting this binding is the off switch: without it Tenure is not allowed to put the webhooks back.
SWITCH_BINDING = "tenure-webhooks"
_CONFIGURATIONS = ("validatingwebhookconfigurations", "mutatingwebhookconfigurations")
SWITCH_OFF = f"kubectl delete clusterrolebindings,{','.join(_CONFIGURATIONS)} -l {labels.SWITCH}=webhooks"
READ_TOKEN = (
    f"kubectl -n {SYSTEM_NAMESPACE} get secret {TOKEN_SECRET} -o go-template='{{{{.data.token | base64decode}}}}'"
)


def objects() -> list[Object]:
    own = [
        rule("", "namespaces limitranges", KEEP),
        rule("networking.k8s.io", "networkpolicies", KEEP),
        rule("rbac.authorization.k8s.io", "rolebindings", KEEP),
        rule("tenure.internal", "tenants", KEEP),
        rule("rbac.authorization.k8s.io", "clusterroles", "bind", "tenure-viewer tenure-member"),
        rule("rbac.authorization.k8s.io", "clusterrolebindings", READ),
        rule("", "serviceaccounts", "create patch", "default"),
        rule("", "nodes", READ),
        rule("scheduling.k8s.io", "priorityclasses", READ),
        rule("admissionregistration.k8s.io", " ".join(_CONFIGURATIONS), READ),
    ]
    configurations = f"{WEBHOOK_CONFIGURATION} {PROBE_CONFIGURATION}"
    webhooks = [rule("admissionregistration.k8s.io", " ".join(_CONFIGURATIONS), "create patch delete", configurations)]
    people = [rule("", "serviceaccounts", KEEP), rule("", "serviceaccounts/token", "create")]
    token = {"namespace": SYSTEM_NAMESPACE, "annotations": {"kubernetes.io/service-account.name": ACCOUNT}}
    return [
        plain("v1", "ServiceAccount", ACCOUNT, {"namespace": SYSTEM_NAMESPACE}),
        plain("v1", "Secret", TOKEN_SECRET, token, type="kubernetes.io/service-account-token"),
        plain(RBAC, "ClusterRole", ACCOUNT, rules=own),
        binding(ACCOUNT),
        *extensible_role("counter", [rule(group, resources, READ) for group, resources in WORKLOADS.items()]),
        binding("tenure-counter"),
        plain(RBAC, "ClusterRole", SWITCH_BINDING, rules=webhooks),
        binding(SWITCH_BINDING, metadata={"labels": {labels.SWITCH: "webhooks"}}),
        plain(RBAC, "Role", ACCOUNT, {"namespace": PEOPLE_NAMESPACE}, rules=people),
        binding(ACCOUNT, PEOPLE_NAMESPACE),
        plain(RBAC, "Role", ACCOUNT, {"namespace": PROBE_NAMESPACE}, rules=[rule("", "pods", "create")]),
        binding(ACCOUNT, PROBE_NAMESPACE),
    ]
