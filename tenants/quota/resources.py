"""The names of what can be limited. They are Kubernetes' own ResourceQuota names."""

import difflib
import enum
import re

from tenants.org.errors import BadInput

PODS, CLAIMS, SERVICES = "pods", "persistentvolumeclaims", "services"
WRITES = "writes-per-minute"  # a tenant's own creates and updates; the one name that is not Kubernetes'
GPU = "nvidia.com/gpu"
STORAGE_CLASS = ".storageclass.storage.k8s.io/"
# Offered first wherever someone picks a resource.
USUAL = {
    "cpu": "CPU",
    "memory": "Memory",
    GPU: "GPUs",
    "requests.storage": "Storage",
    PODS: "Pods",
    "services.loadbalancers": "Load balancers",
}

_PLAIN = {
    *USUAL,
    *("ephemeral-storage", "limits.cpu", "limits.memory", "limits.ephemeral-storage"),
    *(CLAIMS, SERVICES, "services.nodeports", WRITES),
}
_ALIASES = {f"count/{kind}": kind for kind in (CLAIMS, SERVICES)} | {
    kind: f"count/{kind}" for kind in ("configmaps", "secrets", "replicationcontrollers")
}
# Tenure or Kubernetes writes these in every namespace, so a limit on them would break it.
_UNCOUNTABLE = ("rolebindings.", "networkpolicies.", "limitranges.", "tenants.tenure.", "events.", "namespaces.")
_DOMAIN = r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?"
_PATTERN = re.compile(
    rf"hugepages-\d+[KMG]i|count/[a-z]([a-z0-9-]*[a-z0-9])?(\.{_DOMAIN})?"
    rf"|{_DOMAIN}{re.escape(STORAGE_CLASS)}(requests\.storage|{CLAIMS})"
    rf"|(?!limits\.|requests\.|.*\.storageclass\.|(.*\.)?kubernetes\.io/){_DOMAIN}\.[a-z0-9]+/[\w.-]+",
    re.ASCII,
)


class Unit(enum.Enum):
    MILLICORES = enum.auto()
    BYTES = enum.auto()
    COUNT = enum.auto()


def canonical(name: str) -> str:
    """The one spelling that is stored: `requests.cpu` is `cpu`."""
    text = name.strip()
    if text.lower() in USUAL:  # nvidia.com/GPU would pass as a resource of its own, and limit nothing
        return text.lower()
    for candidate in (text, text.removeprefix("requests."), text.lower()):
        candidate = _ALIASES.get(candidate, candidate)
        if candidate.startswith("count/") and f"{kind_of(candidate)}.".startswith(_UNCOUNTABLE):
            raise BadInput(f"{candidate} cannot be limited: every namespace needs those to work.", field=name)
        if candidate in _PLAIN or (len(candidate) <= 200 and _PATTERN.fullmatch(candidate)):
            return candidate
    close = difflib.get_close_matches(text[:50].lower(), sorted(_PLAIN), n=1, cutoff=0.3)
    hint = GPU if "gpu" in text.lower() else close[0] if close else "cpu"
    raise BadInput(f"{text[:50]!r} is not a ResourceQuota name. Did you mean {hint}?", field=name[:50])


def clean_priority_class(name: str) -> str:
    if name and not (len(name) <= 253 and re.fullmatch(_DOMAIN, name)):
        raise BadInput("That is not the name of a priority class.", field="priority_class")
    return name


def scoped(resource: str, priority_class: str) -> str:
    """The key of a resource within a priority class, as the rules and the ledger know it."""
    return f"{resource}@{priority_class}" if priority_class else resource


def unscoped(key: str) -> tuple[str, str]:
    resource, _, priority_class = key.partition("@")
    return resource, priority_class


def unit_of(key: str) -> Unit:
    resource = unscoped(key)[0].removeprefix("limits.")
    if resource == "cpu":
        return Unit.MILLICORES
    in_bytes = resource in ("memory", "ephemeral-storage") or resource.endswith("requests.storage")
    return Unit.BYTES if in_bytes or resource.startswith("hugepages-") else Unit.COUNT


def kind_of(key: str) -> str:
    """The kind of object that uses a resource, as `plural` or `plural.group`."""
    resource = unscoped(key)[0]
    if resource.startswith("count/"):
        return resource.removeprefix("count/")
    if resource in (CLAIMS, "requests.storage") or STORAGE_CLASS in resource:
        return CLAIMS
    return SERVICES if resource in (SERVICES, "services.loadbalancers", "services.nodeports") else PODS


def title(key: str) -> str:
    resource, priority_class = unscoped(key)
    return USUAL.get(resource, resource) + (f" at priority {priority_class}" if priority_class else "")


def in_order(key: str) -> tuple[str, int, str]:
    """A sort key: the usual ones first."""
    resource, priority_class = unscoped(key)
    return priority_class, [*USUAL, resource].index(resource), resource
