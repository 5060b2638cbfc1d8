"""Digests by which a push knows what it has sent, and the observer knows that it has changed since."""

import hashlib

import orjson

from tenants.clusters import adapter, labels
from tenants.clusters.labels import Object
from tenants.namespaces import manifests
from tenants.namespaces.profiles.extras import EXTRA


def _digest(*parts: object) -> str:
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


def _our_fields(found: Object) -> Object:
    for entry in found["metadata"].get("managedFields") or ():
        if (entry["manager"], entry["operation"]) == (adapter.FIELD_MANAGER, "Apply"):
            return entry.get("fieldsV1", {})
    return {}


def owned(found: Object, part: str) -> set[str]:
    """The keys of the `labels` or `annotations` that we applied, and that nobody has changed since."""
    return {key[2:] for key in _our_fields(found).get("f:metadata", {}).get(f"f:{part}", ()) if key.startswith("f:")}


def _plain(found: Object) -> str:
    if keys := (found["metadata"].get("annotations") or {}).get(manifests.PROFILE_LABELS):
        return _digest(labels.fingerprint(found), [labels.labels_of(found).get(key) for key in keys.split(",")])
    return labels.fingerprint(found)


def sent(body: Object) -> str:
    return _digest(body) if EXTRA in labels.labels_of(body) else _plain(body)


def stored(found: Object) -> str:
    """Whoever changes a field that we applied takes it from us, so for any kind the metadata alone shows drift."""
    if EXTRA not in labels.labels_of(found):
        return _plain(found)
    return _digest(_our_fields(found))
