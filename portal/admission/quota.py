"""From an AdmissionReview to a question for the ledger, and from its answer to a response."""

import contextlib
import time

from redis import RedisError

from portal.admission.calls import Call, Handler, Object, denied
from tenants.quota import refusals, sizes
from tenants.quota.ledger import layout
from tenants.quota.ledger.gate import Ask, Gate, Refusal
from tenants.quota.resources import PODS, in_order

ENFORCE, OBSERVE, PROBE = "enforce", "observe", "probe"


def _ask(request: Object) -> Ask | None:
    """None for an update that needs no more than before: clean-up never waits on the ledger."""
    group, plural = request["resource"]["group"], request["resource"]["resource"]
    kind, found, now = f"{plural}.{group}" if group else plural, request["object"], time.time()
    size = sizes.size_of(kind, found, now)
    ask: Ask = {
        "kind": kind,
        "namespace": str(request["namespace"]),
        "name": str(found["metadata"]["name"]),
        "uid": str(found["metadata"]["uid"]),
        "size": size,
        "base": 0,
        "unstated": [],
        "dry_run": bool(request.get("dryRun")),
    }
    if request["operation"] == "UPDATE":
        old = sizes.size_of(kind, request["oldObject"], now)
        if all(amount <= old.get(resource, 0) for resource, amount in size.items()):
            return None
        ask["base"] = int(request["oldObject"]["metadata"]["resourceVersion"])
    elif kind == PODS:
        ask["unstated"] = sizes.unstated_limits(found)
        if priority_class := found["spec"].get("priorityClassName"):
            ask["class"] = str(priority_class)
    return ask


async def decide(gate: Gate, call: Call) -> Object:
    request, mode, cluster, secret, nonce = call
    ask: Ask | None = {} if mode == PROBE else _ask(request)
    if ask is None:
        return {"allowed": True}
    ask["secret"], ask["observe"] = layout.digest(secret), mode == OBSERVE
    if len(ask.get("size", ())) > sizes.MOST_RESOURCES:
        return {"allowed": True} if mode == OBSERVE else denied(refusals.TOO_MANY_RESOURCES)
    try:
        answer = await gate.ask(cluster, ask)
    except (RedisError, TimeoutError):
        return {"allowed": True} if mode == OBSERVE else denied(refusals.NO_LEDGER, 503)
    if answer is True:
        # Only a refusal carries words back to whoever sent the probe.
        return denied(refusals.PROBE_ANSWER + nonce) if mode == PROBE else {"allowed": True}
    message = refusals.message(answer, cluster, ask.get("kind", ""), ask.get("class"))
    on_its_merits = "tenant" in answer
    if on_its_merits and not ask["dry_run"]:
        with contextlib.suppress(RedisError, TimeoutError):
            await gate.record(cluster, _report(ask, answer, message))
    if mode == OBSERVE:
        return {"allowed": True, "warnings": [f"If enforced, Tenure would refuse: {message}"] if on_its_merits else []}
    return denied(message, 503 if answer["why"] == "recounting" else 403)


def _report(ask: Ask, refusal: Refusal, message: str) -> Object:
    report = {"namespace": ask["namespace"], "kind": ask["kind"], "name": ask["name"], "message": message}
    figures: Object = {"at": time.time(), "enforced": not ask["observe"]}
    if short := refusal.get("short"):
        resource = min(short, key=in_order)
        level = short[resource]
        figures |= {"resource": resource, "short_by": level["more"] - level["left"], "level": int(level["level"])}
    return report | figures


HANDLERS: dict[str, Handler] = dict.fromkeys((ENFORCE, OBSERVE, PROBE), decide)
