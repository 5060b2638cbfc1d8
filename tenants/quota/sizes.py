"""How much quota an object takes, by the same arithmetic as a native ResourceQuota."""

from datetime import datetime
from typing import Any

from tenants.clusters.labels import GUEST
from tenants.quota.quantities import LARGEST, thousandths
from tenants.quota.resources import CLAIMS, PODS, SERVICES, STORAGE_CLASS, scoped

Object = dict[str, Any]
Size = dict[str, int]

LIMITABLE = ("cpu", "memory", "ephemeral-storage")
MOST_RESOURCES = 100  # a real pod uses about ten
_NOTHING: Object = {}


def size_of(kind: str, found: Object, now: float) -> Size:
    """Resources that it does not use are left out. A figure past the ledger's bound becomes the bound plus one."""
    if kind == PODS:
        return _pod(found, now)
    if kind == CLAIMS:
        return _claim(found)
    if kind == SERVICES:
        return _service(found)
    return {f"count/{kind}": 1}


def requests_of(pod: Object) -> Size:
    """What a pod takes of a node, whatever quota that counts against."""
    return {name: _whole(name, milli) for name, milli in _pod_total(pod["spec"], {}, "requests").items() if milli}


def allocatable_of(node: Object) -> Size:
    stated = _parsed(node.get("status", _NOTHING).get("allocatable", _NOTHING))
    return {name: _whole(name, milli) for name, milli in stated.items() if milli and "attachable-volumes" not in name}


def unstated_limits(pod: Object) -> list[str]:
    """The `limits.X` for which the pod has no ceiling, so that no quota on them could hold it."""
    spec = pod["spec"]
    own = _stated(spec, "limits")
    containers = [_stated(container, "limits") for container in (*spec["containers"], *spec.get("initContainers", ()))]
    unstated = [
        f"limits.{name}"
        for name in LIMITABLE
        if not (_is_ceiling(own, name) or all(_is_ceiling(limits, name) for limits in containers))
    ]
    if priority_class := spec.get("priorityClassName"):
        in_class = [scoped(resource, priority_class) for resource in unstated]
        return in_class if priority_class == GUEST else unstated + in_class
    return unstated


def counts_until(pod: Object) -> float | None:
    """When a deleted pod stops holding compute quota, even if its node never answers: the end of its grace."""
    deadline = pod["metadata"].get("deletionTimestamp")
    return datetime.fromisoformat(deadline).timestamp() if deadline else None


def _is_ceiling(limits: Object, name: str) -> bool:
    # To the kubelet a limit of zero is no limit.
    return name in limits and thousandths(limits[name]) > 0


def _stated(holder: Object, side: str) -> Object:
    return (holder.get("resources") or _NOTHING).get(side) or _NOTHING


def _whole(name: str, milli: int) -> int:
    return min(milli if name == "cpu" else -(-milli // 1000), LARGEST + 1)


def _raise_to(total: Size, other: Size) -> None:
    for name, amount in other.items():
        if amount > total.get(name, 0):
            total[name] = amount


def _add_to(total: Size, other: Size) -> None:
    for name, amount in other.items():
        total[name] = total.get(name, 0) + amount


def _parsed(quantities: Object) -> Size:
    return {name: thousandths(quantity) for name, quantity in quantities.items()}


def _container(container: Object, statuses: dict[str, Object], side: str) -> Size:
    size = _parsed(_stated(container, side))
    # A shrink counts only once the node has carried it out.
    if (status := statuses.get(container["name"])) and status.get("resources") is not None:
        _raise_to(size, _parsed(_stated(status, side)))
        if side == "requests":
            _raise_to(size, _parsed(status.get("allocatedResources") or _NOTHING))
    return size


def _pod_total(spec: Object, statuses: dict[str, Object], side: str) -> Size:
    total: Size = {}
    for container in spec["containers"]:
        _add_to(total, _container(container, statuses, side))
    # Init containers run one at a time, each beside the sidecars that were started before it.
    sidecars: Size = {}
    peak: Size = {}
    for container in spec.get("initContainers", ()):
        if container.get("restartPolicy") == "Always":
            _add_to(sidecars, _container(container, statuses, side))
        else:
            running = _parsed(_stated(container, side))
            _add_to(running, sidecars)
            _raise_to(peak, running)
    _add_to(total, sidecars)
    _raise_to(total, peak)
    total.update(_parsed(_stated(spec, side)))
    for name, amount in _parsed(spec.get("overhead") or _NOTHING).items():
        if side == "requests" or total.get(name):
            total[name] = total.get(name, 0) + amount
    return total


def _pod(pod: Object, now: float) -> Size:
    spec, status = pod["spec"], pod.get("status") or _NOTHING
    size = {"count/pods": 1}
    deadline = counts_until(pod)
    if status.get("phase") not in ("Succeeded", "Failed") and (deadline is None or now < deadline):
        size[PODS] = 1
        reported = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
        statuses = {container["name"]: container for container in reported}
        for name, milli in _pod_total(spec, statuses, "requests").items():
            # An extended resource could be named so as to pose as a count or a storage class.
            if milli and not name.startswith("count/") and STORAGE_CLASS not in name:
                size[name] = _whole(name, milli)
        for name, milli in _pod_total(spec, statuses, "limits").items():
            if milli and name in LIMITABLE:
                size[f"limits.{name}"] = _whole(name, milli)
    if priority_class := spec.get("priorityClassName"):
        in_class = {scoped(name, priority_class): amount for name, amount in size.items()}
        # A guest's compute is the lender's, and counts only against quota for guests.
        size = in_class | {
            name: n for name, n in size.items() if priority_class != GUEST or name in (PODS, "count/pods")
        }
    return size


def _claim(claim: Object) -> Size:
    spec = claim["spec"]
    allocated = (claim.get("status") or _NOTHING).get("allocatedResources") or _NOTHING
    storage = max(thousandths(stated.get("storage", "0")) for stated in (_stated(spec, "requests"), allocated))
    size = {CLAIMS: 1, "requests.storage": _whole("storage", storage)}
    annotations = claim["metadata"].get("annotations") or _NOTHING
    if storage_class := annotations.get("volume.beta.kubernetes.io/storage-class", spec.get("storageClassName")):
        size |= {f"{storage_class[:253]}{STORAGE_CLASS}{name}": amount for name, amount in size.items()}
    return size


def _service(service: Object) -> Size:
    spec = service["spec"]
    size = {SERVICES: 1}
    ports = spec.get("ports", ()) if spec.get("type") in ("NodePort", "LoadBalancer") else ()
    if spec.get("type") == "LoadBalancer":
        size["services.loadbalancers"] = 1
        if spec.get("allocateLoadBalancerNodePorts") is False:
            ports = [port for port in ports if port.get("nodePort")]
    if ports:
        size["services.nodeports"] = len(ports)
    return size
