"""Keeping tenants from claiming addresses that are not theirs."""

from tenants.clusters import labels
from tenants.clusters.install.parts import plain
from tenants.clusters.labels import Object

NAME = "tenure-addresses"


def objects() -> list[Object]:
    """A service's external IPs capture the whole cluster's traffic to them, and Pod Security covers only pods."""
    services = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["services"]}
    listed = "spec.?externalIPs.orValue([])"
    none_added = f"object.{listed}.all(ip, oldObject != null && ip in oldObject.{listed})"
    is_administrator = "authorizer.group('').resource('services').check('create').allowed()"
    message = "External IPs would capture other tenants' traffic. Use a LoadBalancer service or an Ingress."
    policy = {
        "matchConstraints": {
            "resourceRules": [services],
            "namespaceSelector": {"matchLabels": {labels.MODE: "enforce"}},
        },
        "validations": [{"expression": f"{none_added} || {is_administrator}", "message": message}],
    }
    version = "admissionregistration.k8s.io/v1"
    return [
        plain(version, "ValidatingAdmissionPolicy", NAME, spec=policy),
        plain(
            version, "ValidatingAdmissionPolicyBinding", NAME, spec={"policyName": NAME, "validationActions": ["Deny"]}
        ),
    ]
