"""The Tenant kind, which `kubectl get tenant` reads."""

from tenants.clusters.install.parts import plain
from tenants.clusters.labels import Object


def definition() -> Object:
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
    return plain("apiextensions.k8s.io/v1", "CustomResourceDefinition", "tenants.tenure.internal", spec=spec)
