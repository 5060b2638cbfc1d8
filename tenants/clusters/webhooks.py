"""The webhooks that a cluster should have. Every default is stated, so what is stored is what was sent."""

import base64
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from django.conf import settings

from tenants.clusters import certificates, install, labels
from tenants.clusters.adapter import MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS, Kind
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


class Hooks(NamedTuple):
    validating: list[Object]
    mutating: list[Object]


def rule(operation: str, kind: str) -> Object:
    """`kind` is `plural`, `plural.group` or `plural/subresource`."""
    resource, _, group = kind.partition(".")
    scope = {"apiGroups": [group], "apiVersions": ["*"], "scope": "Namespaced"}
    return scope | {"operations": [operation], "resources": [resource]}


def selecting(mode: str, **more: str) -> Object:
    """Tenants' namespaces in this mode that have these labels too. No label can bring a system namespace in."""
    return {
        "matchLabels": {labels.MODE: mode, **more},
        "matchExpressions": [{"key": _NAME, "operator": "NotIn", "values": _SYSTEM}],
    }


def webhook(
    cluster: Cluster,
    name: str,
    question: str,
    namespaces: Object,
    rules: list[Object],
    *,
    condition: str = "",
    fail_open: bool = False,
) -> Object:
    """`question` picks admission's handler. A condition is CEL, and makes the API server convert each object for it."""
    authority = certificates.authority(settings.TENURE_TLS_DIR)
    return {
        "name": f"{name}.tenure.internal",
        "clientConfig": {
            "url": f"{settings.TENURE_ADMISSION_URL}/{question}/{cluster.name}/{unseal(cluster.sealed_secret)}",
            "caBundle": base64.b64encode(authority.encode()).decode(),
        },
        "rules": rules,
        "namespaceSelector": namespaces,
        "objectSelector": {},
        "failurePolicy": "Ignore" if fail_open else "Fail",
        "timeoutSeconds": 3 if fail_open else 10,
        "matchPolicy": "Equivalent",
        "sideEffects": "NoneOnDryRun",
        "admissionReviewVersions": ["v1"],
    } | ({"matchConditions": [{"name": "needed", "expression": condition}]} if condition else {})


def for_the_ledger(cluster: Cluster) -> Hooks:
    """Creates have a webhook to themselves, so that they pay for no condition."""
    kinds, found = ["pods", *cluster.limited_kinds], []
    for mode, name in (("enforce", "quota"), ("observe", "observe")):
        hook = partial(webhook, cluster, question=mode, namespaces=selecting(mode), fail_open=mode == "observe")
        found.append(hook(name, rules=[rule("CREATE", kind) for kind in kinds]))
        for kind in (kind for kind in kinds if kind in _GROWTH):
            resource, condition = _GROWTH[kind]
            found.append(hook(f"{kind}.{name}", rules=[rule("UPDATE", resource)], condition=condition))
    return Hooks(found, [])


def _configuration(kind: Kind, name: str, webhooks: list[Object]) -> Object:
    body = labels.managed(kind.api_version, kind.name, name, webhooks=webhooks)
    body["metadata"]["labels"][labels.SWITCH] = "webhooks"
    # Without this, AKS keeps adding to every namespace selector and drift repair keeps taking it out.
    body["metadata"]["annotations"] = {"admissions.enforcer/disabled": "true"}
    return body


def configurations(parts: Collection[Hooks]) -> dict[Kind, Object]:
    """Mutating first: a change should reach pods before the check that expects it."""
    mutating = [{"reinvocationPolicy": "IfNeeded"} | hook for part in parts for hook in part.mutating]
    validating = [hook for part in parts for hook in part.validating]
    return {
        kind: _configuration(kind, install.WEBHOOK_CONFIGURATION, webhooks)
        for kind, webhooks in ((MUTATING_WEBHOOKS, mutating), (VALIDATING_WEBHOOKS, validating))
    }


def probe_configuration(cluster: Cluster, nonce: str) -> Object:
    """Sees only the probe's namespace, so it is safe to apply before anything is known to work."""
    hook = webhook(
        cluster, "probe", "probe", {"matchLabels": {_NAME: labels.PROBE_NAMESPACE}}, [rule("CREATE", "pods")]
    )
    hook["clientConfig"]["url"] += f"/{nonce}"
    return _configuration(VALIDATING_WEBHOOKS, install.PROBE_CONFIGURATION, [hook])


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
