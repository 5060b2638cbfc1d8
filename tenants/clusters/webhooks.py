"""The webhooks that a cluster should have. Every default is stated, so what is stored is what was sent."""

import base64

from django.conf import settings

from tenants.clusters import certificates, install, labels
from tenants.clusters.adapter import VALIDATING_WEBHOOKS
from tenants.clusters.encryption import unseal
from tenants.clusters.labels import Object
from tenants.clusters.models import Cluster

_SYSTEM = ["default", "kube-node-lease", "kube-public", "kube-system", labels.SYSTEM_NAMESPACE]
_NAME = "kubernetes.io/metadata.name"


def _changed(*fields: str) -> str:
    return " || ".join(f"object.{field} != oldObject.{field}" for field in fields)


# By kind: what is updated when it can grow, and the condition under which it might have.
_GROWTH = {
    "pods": ("pods/resize", ""),
    "persistentvolumeclaims": (
        "persistentvolumeclaims",
        _changed(
            "spec.resources",
            "spec.?storageClassName",
            "metadata.?annotations[?'volume.beta.kubernetes.io/storage-class']",
        ),
    ),
    "services": ("services", _changed("spec.?type", "spec.?ports", "spec.?allocateLoadBalancerNodePorts")),
}


def _rule(operation: str, kind: str) -> Object:
    resource, _, group = kind.partition(".")
    scope = {"apiGroups": [group], "apiVersions": ["*"], "scope": "Namespaced"}
    return scope | {"operations": [operation], "resources": [resource]}


def _webhook(cluster: Cluster, name: str, mode: str, namespaces: Object, rules: list[Object], tail: str = "") -> Object:
    authority = certificates.authority(settings.TENURE_TLS_DIR)
    return {
        "name": f"{name}.tenure.internal",
        "clientConfig": {
            "url": f"{settings.TENURE_ADMISSION_URL}/{mode}/{cluster.name}/{unseal(cluster.sealed_secret)}{tail}",
            "caBundle": base64.b64encode(authority.encode()).decode(),
        },
        "rules": rules,
        "namespaceSelector": namespaces,
        "objectSelector": {},
        "failurePolicy": "Ignore" if mode == "observe" else "Fail",
        "timeoutSeconds": 3 if mode == "observe" else 10,
        "matchPolicy": "Equivalent",
        "sideEffects": "NoneOnDryRun",
        "admissionReviewVersions": ["v1"],
    }


def _configuration(name: str, webhooks: list[Object]) -> Object:
    body = labels.managed(VALIDATING_WEBHOOKS.api_version, VALIDATING_WEBHOOKS.name, name, webhooks=webhooks)
    body["metadata"]["labels"][labels.SWITCH] = "webhooks"
    return body


def configuration(cluster: Cluster) -> Object:
    """Creates have a webhook to themselves: a match condition would make the API server convert every pod for it."""
    kinds = ["pods", *cluster.limited_kinds]
    webhooks = []
    for mode, name in (("enforce", "quota"), ("observe", "observe")):
        namespaces = {
            "matchLabels": {labels.MODE: mode},
            "matchExpressions": [{"key": _NAME, "operator": "NotIn", "values": _SYSTEM}],
        }
        webhooks.append(_webhook(cluster, name, mode, namespaces, [_rule("CREATE", kind) for kind in kinds]))
        for kind in (kind for kind in kinds if kind in _GROWTH):
            resource, condition = _GROWTH[kind]
            webhook = _webhook(cluster, f"{kind}.{name}", mode, namespaces, [_rule("UPDATE", resource)])
            conditions = {"matchConditions": [{"name": "may-grow", "expression": condition}]} if condition else {}
            webhooks.append(webhook | conditions)
    return _configuration(install.WEBHOOK_CONFIGURATION, webhooks)


def probe_configuration(cluster: Cluster, nonce: str) -> Object:
    """Sees only the probe's namespace, so it is safe to apply before anything is known to work."""
    namespaces = {"matchLabels": {_NAME: labels.PROBE_NAMESPACE}}
    webhook = _webhook(cluster, "probe", "probe", namespaces, [_rule("CREATE", "pods")], f"/{nonce}")
    return _configuration(install.PROBE_CONFIGURATION, [webhook])


def probe_pod() -> Object:
    """Only ever sent as a dry run."""
    confinement = {
        "allowPrivilegeEscalation": False,
        "runAsNonRoot": True,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    return {
        "metadata": {"name": "probe", "namespace": labels.PROBE_NAMESPACE},
        "spec": {"containers": [{"name": "probe", "image": "probe", "securityContext": confinement}]},
    }
