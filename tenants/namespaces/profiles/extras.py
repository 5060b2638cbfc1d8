"""A profile's extra objects: from the YAML that was typed to what goes into one namespace."""

import re
import time
from functools import lru_cache
from typing import Any

import orjson

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError, Kind, Kubernetes
from tenants.clusters.install.parts import ACCOUNT
from tenants.clusters.install.roles import HANDED_OUT
from tenants.clusters.labels import Object
from tenants.namespaces.models import Namespace
from tenants.org import safe_yaml
from tenants.org.errors import BadInput

EXTRA = "tenure.internal/extra"
MOST_BYTES, MOST_OBJECTS = 64 * 1024, 20
DISCOVERY_SECONDS = 300

_USUAL = {(kind.api_version, kind.name) for kind in (adapter.NETWORK_POLICY, adapter.ROLE_BINDING)}
_REFUSED = {
    "Secret": "a profile is stored as plain text",
    "PersistentVolumeClaim": "its data would be deleted when the profile changes",
    "Pod": "a pod cannot be changed in place",
    "Namespace": "it is not namespaced",
    "List": "write its items as documents, with --- between them",
    "Tenant.tenure.internal": "Tenure writes that itself",
}
_API_VERSION = re.compile(r"([a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?/)?v[0-9][a-z0-9]{0,20}")
_KIND = re.compile(r"[A-Z][A-Za-z0-9]{0,62}")
_NAME = re.compile(r"[a-z0-9]([a-z0-9.:-]{0,200}[a-z0-9])?")


def kind_key(found: Object) -> str:
    """`Kind.group`, or the kind alone for the core group and for ours. No version: that does not make it another."""
    version = found.get("apiVersion", "")
    group = "" if (version, found["kind"]) in _USUAL else version.rpartition("/")[0]
    return f"{found['kind']}.{group}" if group else found["kind"]


def filled(text: str, namespace: Namespace) -> str:
    """Both values are DNS labels, so they need no escaping wherever they land."""
    return text.replace("${namespace}", namespace.name).replace("${tenant}", namespace.tenant.slug)


def is_tenures_own(cluster_role: str) -> bool:
    """Kubernetes would let Tenure bind the roles that it holds itself."""
    return f"{cluster_role}-".startswith(f"{ACCOUNT}-") and cluster_role not in HANDED_OUT


def _problem(body: Any) -> str:
    if not isinstance(body, dict) or not isinstance(metadata := body.get("metadata"), dict):
        return "it needs apiVersion, kind and metadata"
    shapes = {"apiVersion": (body, _API_VERSION), "kind": (body, _KIND), "name": (metadata, _NAME)}
    for part, (holder, shape) in shapes.items():
        if not (isinstance(holder.get(part), str) and shape.fullmatch(holder[part])):
            return f"its {part} is missing or not valid"
    if why := _REFUSED.get(kind_key(body)):
        return f"it cannot be a {body['kind']}: {why}"
    if others := sorted(metadata.keys() - {"name", "labels", "annotations"}):
        return f"leave out metadata.{others[0]}. Only a name, labels and annotations can be given"
    if metadata["name"].startswith("tenure-"):
        return "names that begin with tenure- are Tenure's own"
    if kind_key(body) == adapter.SERVICE_ACCOUNT.name and metadata["name"] == "default":
        return "the default service account is Kubernetes' own"
    for part in ("labels", "annotations"):
        given = metadata.get(part, {})
        if not isinstance(given, dict) or any(key.startswith("tenure.internal/") for key in given):
            return f"its {part} must be a mapping, with no key under tenure.internal/"
    if isinstance(role := body.get("roleRef"), dict) and is_tenures_own(str(role.get("name"))):
        return "that role is for Tenure's own account"
    return ""


def _refusal(message: str) -> BadInput:
    return BadInput(message, field="extra_objects")


@lru_cache(maxsize=128)
def parse(text: str) -> bytes:
    """The objects as one JSON list. Raises BadInput."""
    too_large = _refusal(f"The extra objects can take {MOST_BYTES // 1024} KiB at most.")
    if len(text) > MOST_BYTES:
        raise too_large
    try:
        bodies = [body for body in safe_yaml.load_all(text) if body is not None]
        packed = orjson.dumps(bodies, option=orjson.OPT_PASSTHROUGH_DATETIME)
    except BadInput as error:
        raise _refusal(error.message) from None
    except TypeError:
        raise _refusal("A key is not text, or a value is a date or too large a number. Put it in quotes.") from None
    if len(packed) > 2 * MOST_BYTES:  # by aliases
        raise too_large
    if len(bodies) > MOST_OBJECTS:
        raise _refusal(f"A profile can have {MOST_OBJECTS} extra objects at most; this has {len(bodies)}.")
    seen = set()
    for number, body in enumerate(bodies, 1):
        if problem := _problem(body):
            raise _refusal(f"Object {number}: {problem}.")
        if (key := (kind_key(body), body["metadata"]["name"])) in seen:
            raise _refusal(f"Object {number}: {'/'.join(key)} is given twice.")
        seen.add(key)
    return packed


def objects(text: str, namespace: Namespace) -> list[Object]:
    bodies = orjson.loads(filled(parse(text).decode(), namespace)) if text else []
    for body in bodies:
        ours = {labels.MANAGED: "true", EXTRA: "true"}
        body["metadata"] |= {"namespace": namespace.name, "labels": labels.labels_of(body) | ours}
    return bodies


def named(text: str) -> list[tuple[str, str]]:
    """The kind and name of each."""
    return [(kind_key(body), body["metadata"]["name"]) for body in orjson.loads(parse(text))]


def served_as(api: Kubernetes, key: str) -> Kind:
    """Where a cluster keeps a kind. Raises ClusterError, with 404 unless the kind is there and is namespaced."""
    return _discover(api, key, time.monotonic() // DISCOVERY_SECONDS)


@lru_cache(maxsize=512)
def _discover(api: Kubernetes, key: str, _period: float) -> Kind:
    name, _, group = key.partition(".")
    with adapter.ignoring(404):
        versions = [each["groupVersion"] for each in api.call("GET", f"/apis/{group}")["versions"]] if group else ["v1"]
        for version in versions:
            for served in api.call("GET", f"/apis/{version}" if group else "/api/v1")["resources"]:
                if served["kind"] == name and served["namespaced"] and "/" not in served["name"]:
                    return Kind(version, name, served["name"], metadata_only=True)
    raise ClusterError(f"the cluster has no namespaced kind called {key}", 404)
