"""Keeping pods in their queues."""

import hashlib
import time

from redis import RedisError

from portal.admission import writes
from portal.admission.calls import Call, Handler, Object, denied, patched
from portal.admission.writers import is_tenants
from tenants.quota import refusals, sizes
from tenants.quota.ledger import layout
from tenants.quota.ledger.gate import Gate
from tenants.quota.resources import PODS
from tenants.schedulers import names

NO_QUEUE = "The scheduler does not have this namespace's queue yet; retry shortly. If this lasts, tell an operator."
NODE_NAMED = "A pod that names its node would skip its queue. Leave nodeName out, and use a nodeSelector."
NOT_TAKEN = (
    "Kueue did not take this pod, so it would run outside its queue. Run it as a Job, or ask an operator to enable "
    "Kueue's pod integration."
)
OWNED = "Kueue would take this for part of its controller, and not count it. Leave ownerReferences' controller out."
TIED = "{} ties this to its queue, so it cannot be changed."
NO_GROWTH = "The scheduler would not count a pod that grows in place. Replace it with a larger one."
# Kueue queues their pods one by one, and only with its pod integration.
_REPLICATORS = ("ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet")
_TIES = (names.STAMP, names.APPLICATION, names.ASKED_QUEUE, names.QUEUE_NAME, names.MANAGED_POD)


def _labels(found: Object) -> dict[str, str]:
    return found["metadata"].get("labels") or {}


def _controller(found: Object) -> str:
    owners = found["metadata"].get("ownerReferences") or ()
    return next((owner["kind"] for owner in owners if owner.get("controller")), "")


def _is_gated(pod: Object) -> bool:
    return {"name": names.GATE} in (pod["spec"].get("schedulingGates") or ())


def _relabelled(found: Object, labels: dict[str, str]) -> Object:
    return {"op": "add", "path": "/metadata/labels", "value": _labels(found) | labels}


def _application(pod: Object, stamp: str) -> str:
    """Ids are cluster-wide, and a pod joins the queue of any that exists. So each begins with its own queue's stamp."""
    labels, annotations = _labels(pod), pod["metadata"].get("annotations") or {}
    asked = [labels.get(names.APPLICATION), annotations.get(names.APPLICATION)]
    given = next(filter(None, [*asked, labels.get("applicationId"), labels.get("spark-app-selector")]), "")
    return given if given.startswith(f"{stamp}-") and given == asked[0] else f"{stamp}-{_shortened(given)}"


def _shortened(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _to_yunikorn(pod: Object, stamp: str, queue: str) -> Object:
    if pod["spec"].get("nodeName"):
        return denied(NODE_NAMED)
    application = _application(pod, stamp)
    labelling = _relabelled(pod, {names.STAMP: stamp, names.APPLICATION: application})
    # For a site's own `provided` rule, should ours ever not match. A label would win, and cannot hold a long path.
    labelling["value"].pop(names.ASKED_QUEUE, None)
    annotations = (pod["metadata"].get("annotations") or {}) | {
        names.ASKED_QUEUE: queue,
        names.APPLICATION: application,
    }
    return patched(
        [
            labelling,
            {"op": "add", "path": "/metadata/annotations", "value": annotations},
            {"op": "add", "path": "/spec/schedulerName", "value": names.YUNIKORN},
        ]
    )


async def steer(gate: Gate, call: Call) -> Object:
    """Mutating: a new pod, or under Kueue a new Job too, is pointed at its namespace's queue."""
    found, namespace = call.request["object"], str(call.request["namespace"])
    try:
        answer = await gate.run("steer", call.cluster, {"secret": layout.digest(call.secret), "namespace": namespace})
    except (RedisError, TimeoutError):
        return denied(refusals.NO_LEDGER, 503)
    if why := answer.get("why"):
        message = NO_QUEUE if why == "no_queue" else refusals.message(answer, call.cluster, "", None)
        return denied(message, 403 if why == "stranger" else 503)
    scheduler = answer["steering"].partition(" ")[0]
    stamp = names.stamp(answer["steering"], answer["parent"], namespace)
    if scheduler != call.question:  # a switch is under way, and the ledger enforces compute meanwhile
        return {"allowed": True}
    if scheduler == names.YUNIKORN:
        return _to_yunikorn(found, stamp, f"{answer['parent']}.{namespace}")
    is_pod, labels = call.request["resource"]["resource"] == PODS, {}
    if is_pod:
        labels[names.STAMP] = stamp
    # What belongs to a queued owner, such as a Job's pod, is admitted with it and must name no queue itself.
    if _is_gated(found) if is_pod else _controller(found) in ("", "CronJob"):
        labels[names.QUEUE_NAME] = names.LOCAL_QUEUE
    return patched([_relabelled(found, labels)])


def _objection_to_create(request: Object) -> str:
    found = request["object"]
    if request["resource"]["resource"] != PODS:
        return OWNED if is_tenants(request) and _controller(found) not in ("", "CronJob") else ""
    admitted_with_owner = names.POD_SET in _labels(found) and _controller(found) not in ("", *_REPLICATORS)
    return "" if _is_gated(found) or (admitted_with_owner and not is_tenants(request)) else NOT_TAKEN


def _objection_to_update(request: Object) -> str:
    new, old = request["object"], request["oldObject"]
    if request.get("subResource") == "resize":
        size, old_size = (sizes.size_of(PODS, pod, time.time()) for pod in (new, old))
        return NO_GROWTH if any(size.get(key, 0) > old_size.get(key, 0) for key in ("cpu", "memory")) else ""
    if not is_tenants(request) or old["metadata"].get("deletionTimestamp"):
        return ""
    if request["resource"]["resource"] == PODS and _is_gated(old) and not _is_gated(new):
        return TIED.format(f"The scheduling gate {names.GATE}")
    if _controller(new) not in ("", _controller(old)) and names.QUEUE_NAME in _labels(old):
        return OWNED
    return next(
        (TIED.format(f"The label {key}") for key in _TIES if _labels(new).get(key) != _labels(old).get(key)), ""
    )


async def hold(gate: Gate, call: Call) -> Object:
    """Validating: nothing runs that Kueue has not taken, and nothing leaves its queue afterwards."""
    is_new = call.request["operation"] == "CREATE"
    objection = (_objection_to_create if is_new else _objection_to_update)(call.request)
    return denied(objection) if objection else {"allowed": True}


HANDLERS: dict[str, Handler] = {names.YUNIKORN: steer, names.KUEUE: steer, "queued": hold, "writes": writes.count}
