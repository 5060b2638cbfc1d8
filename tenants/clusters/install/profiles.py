"""What Tenure's account needs for namespace profiles, and the policy that keeps tenants' hands off our objects."""

from tenants.clusters import labels
from tenants.clusters.install.parts import ACCOUNT, KEEP, binding, extensible_role, plain, rule
from tenants.clusters.install.roles import DAEMON_SETS, NETWORK_POLICIES
from tenants.clusters.labels import Object

ROLE = "profiles"
PROTECTION = "tenure-objects"


def _protection() -> list[Object]:
    """RBAC cannot say "every ConfigMap but ours". Whoever may write a kind in all namespaces is no tenant."""
    ours = {"matchExpressions": [{"key": labels.MANAGED, "operator": "Exists"}]}
    writes = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE", "DELETE"]}
    # Tenure is named: some of its rights are for one name only, and its pushes should not pay for the checks.
    not_us = f"request.userInfo.username != 'system:serviceaccount:{labels.SYSTEM_NAMESPACE}:{ACCOUNT}'"
    everywhere = "authorizer.group(request.resource.group).resource(request.resource.resource)"
    policy = {
        "matchConstraints": {
            "namespaceSelector": ours,
            "objectSelector": ours,
            "resourceRules": [writes | {"resources": ["*"], "scope": "Namespaced"}],
            # No pod is ever ours, and creating them is the path that must stay fast.
            "excludeResourceRules": [writes | {"apiGroups": [""], "resources": ["pods"]}],
        },
        # One check costs a third of what an expression may spend, so each has a condition to itself.
        "matchConditions": [
            {"name": f"may-not-{verb}-everywhere", "expression": f"{not_us} && !{everywhere}.check('{verb}').allowed()"}
            for verb in ("patch", "update", "delete")
        ],
        "validations": [
            {
                "expression": "false",
                "reason": "Forbidden",
                "message": f"Tenure keeps the objects labelled {labels.MANAGED}. A copy must leave that label out.",
            }
        ],
    }
    version, enforced = "admissionregistration.k8s.io/v1", {"policyName": PROTECTION, "validationActions": ["Deny"]}
    return [
        plain(version, "ValidatingAdmissionPolicy", PROTECTION, spec=policy),
        plain(version, "ValidatingAdmissionPolicyBinding", PROTECTION, spec=enforced),
    ]


def objects() -> list[Object]:
    rules = [
        rule("rbac.authorization.k8s.io", "clusterroles", "bind", f"{DAEMON_SETS} {NETWORK_POLICIES}"),
        rule("", "resourcequotas", KEEP),
    ]
    return [*extensible_role(ROLE, rules), binding(f"tenure-{ROLE}"), *_protection()]
