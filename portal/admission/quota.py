"""From an AdmissionReview to a question for the ledger, and from its answer to a response."""

import contextlib
import time

from redis import RedisError

from portal.admission.calls import Call, Handler, Object, denied, patched
from tenants.nodes import placement
from tenants.quota import refusals, sizes
from tenants.quota.ledger import layout
from tenants.quota.ledger.gate import Ask, Gate, Refusal
from tenants.quota.resources import PODS, in_order

OBSERVE = "observe"


def _ask(request: Object) -> Ask | None:
    """None for an update that needs no more than before: clean-up never waits on the ledger."""
    group, plural = request["resource"]["group"], request["resource"]["resource"]
    kind, found, now = f"{plural}.{group}" if group else plural, request["object"], time.time()
    size = sizes.size_of(kind, found, now)
    ask = about(request, kind) | {"uid": str(found["metadata"]["uid"]), "size": size, "base": 0, "unstated": []}
    claims = placement.claims(found) if kind == PODS else {}
    if claims.get("confined"):
        ask["unpaid"] = True
    if request["operation"] == "UPDATE":
        old = sizes.size_of(kind, request["oldObject"], now)
        if all(amount <= old.get(resource, 0) for resource, amount in size.items()):
            return None
        ask["base"] = int(request["oldObject"]["metadata"]["resourceVersion"])
    elif kind == PODS:
        ask["unstated"] = sizes.unstated_limits(found)
        if claims:
            ask["claims"] = claims
        if priority_class := found["spec"].get("priorityClassName"):
            ask["class"] = str(priority_class)
    return ask


def about(request: Object, kind: str) -> Ask:
    name, dry_run = str(request["object"]["metadata"]["name"]), bool(request.get("dryRun"))
    return {"kind": kind, "namespace": str(request["namespace"]), "name": name, "dry_run": dry_run}


async def check(gate: Gate, call: Call) -> Object:
    ask, observe = _ask(call.request), call.question == OBSERVE
    if ask is None:
        return {"allowed": True}
    if len(ask["size"]) > sizes.MOST_RESOURCES:
        return {"allowed": True} if observe else denied(refusals.TOO_MANY_RESOURCES)
    return await verdict(gate, call, ask, observe)


async def probe(gate: Gate, call: Call) -> Object:
    """Only a refusal carries words back to whoever sent the dry run."""
    response = await verdict(gate, call, {})
    return denied(refusals.PROBE_ANSWER + call.detail) if response["allowed"] else response


async def verdict(gate: Gate, call: Call, ask: Ask, observe: bool = False) -> Object:
    ask["secret"], ask["observe"] = layout.digest(call.secret), observe
    try:
        answer = await gate.ask(call.cluster, ask)
    except (RedisError, TimeoutError):
        return {"allowed": True} if observe else denied(refusals.NO_LEDGER, 503)
    if answer is True:
        return {"allowed": True}
    if "holders" in answer:
        return patched(placement.changes(call.request["object"], answer["holders"]))
    message = refusals.message(answer, call.cluster, ask.get("kind", ""), ask.get("class"))
    on_its_merits = "tenant" in answer
    if on_its_merits and not ask["dry_run"]:
        with contextlib.suppress(RedisError, TimeoutError):
            await gate.record(call.cluster, _report(ask, answer, message))
    if observe:
        return {"allowed": True, "warnings": [f"If enforced, Tenure would refuse: {message}"] if on_its_merits else []}
    return denied(message, 503 if answer["why"] in ("recounting", "unsteered") else 403)


def _report(ask: Ask, refusal: Refusal, message: str) -> Object:
    report = {"namespace": ask["namespace"], "kind": ask["kind"], "name": ask["name"], "message": message}
    figures: Object = {"at": time.time(), "enforced": not ask["observe"]}
    if short := refusal.get("short"):
        resource = min(short, key=in_order)
        level = short[resource]
        figures |= {"resource": resource, "short_by": level["more"] - level["left"], "level": int(level["level"])}
    return report | figures


HANDLERS: dict[str, Handler] = {"enforce": check, OBSERVE: check, "probe": probe}
