"""Keeping tenants within their rate of creates and updates. Whatever goes wrong, the write is allowed."""

from redis import RedisError

from portal.admission.calls import Call, Object, denied
from portal.admission.writers import is_tenants
from tenants.quota.ledger import layout
from tenants.quota.ledger.gate import Gate


def _is_clean_up(new: Object, old: Object) -> bool:
    finalizers, old_finalizers = (set(found["metadata"].get("finalizers") or ()) for found in (new, old))
    spec, old_spec = (part if isinstance(part := found.get("spec"), dict) else {} for found in (new, old))
    # A Scale leaves out a count of zero.
    counts = [(spec.get(field, 0), old_spec.get(field, 0)) for field in ("replicas", "parallelism")]
    return bool(
        old["metadata"].get("deletionTimestamp")
        or finalizers < old_finalizers
        or any(isinstance(now, int) and isinstance(was, int) and now < was for now, was in counts)
        or (spec.get("suspend") is True and not old_spec.get("suspend"))
    )


async def count(gate: Gate, call: Call) -> Object:
    request = call.request
    is_update = request["operation"] == "UPDATE"
    if not is_tenants(request) or (is_update and _is_clean_up(request["object"], request["oldObject"])):
        return {"allowed": True}
    ask = {
        "secret": layout.digest(call.secret),
        "namespace": str(request["namespace"]),
        "dry_run": bool(request.get("dryRun")),
    }
    try:
        answer = await gate.run("writes", call.cluster, ask)
    except (RedisError, TimeoutError):
        return {"allowed": True}
    if answer is True or answer["why"] != "busy":
        return {"allowed": True}
    message = (
        f"{answer['name']} may create or update {answer['limit']} objects a minute, and has. "
        f"Retry in {answer['seconds']} s, or ask for more at "
        f"{answer['url']}/tenants/{answer['tenant']}/requests/new/?cluster={call.cluster}"
    )
    # The API server turns this into the Retry-After header.
    return denied(message, 429, details={"retryAfterSeconds": answer["seconds"]})
