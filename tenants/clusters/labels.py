"""The names that Tenure uses inside clusters, and how it knows its own objects again."""

import hashlib
from typing import Any

import orjson

Object = dict[str, Any]

MANAGED = "tenure.internal/managed"
MODE = "tenure.internal/mode"
TENANT = "tenure.internal/tenant"
NAMESPACE_KEY = "tenure.internal/namespace-key"
SWITCH = "tenure.internal/switch"
AGGREGATE_TO = "admin.tenure.internal/aggregate-to-"

GUEST = "tenure-guest"  # the priority class of pods that run on lent nodes

SYSTEM_NAMESPACE = "tenure-system"
PEOPLE_NAMESPACE = "tenure-people"
PROBE_NAMESPACE = "tenure-probe"

_OUR_LABELS = ("tenure.internal/", "pod-security.kubernetes.io/")
_OUR_ANNOTATIONS = ("tenure.internal/", "yunikorn.apache.org/")
_CONTENT = ("spec", "subjects", "roleRef", "webhooks")


def managed(api_version: str, kind: str, name: str, namespace: str = "", **content: Any) -> Object:
    """An object that carries our label, so that it is watched, repaired and pruned."""
    metadata = {"name": name, "labels": {MANAGED: "true"}} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


def labels_of(found: Object) -> dict[str, str]:
    return found["metadata"].get("labels") or {}


def _annotations(found: Object) -> dict[str, str]:
    annotations = found["metadata"].get("annotations") or {}
    return {key: value for key, value in annotations.items() if key.startswith(_OUR_ANNOTATIONS)}


def fingerprint(found: Object) -> str:
    """A digest of the parts of an object that we have a say in. Other people's labels and annotations do not count."""
    labels = {key: value for key, value in labels_of(found).items() if key.startswith(_OUR_LABELS)}
    content: object = (
        [found.get(part) or None for part in _CONTENT] if found["kind"] != "Namespace" else _annotations(found)
    )
    return hashlib.sha256(orjson.dumps([labels, content], option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]
