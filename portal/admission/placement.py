"""Which nodes a pod may use, beyond what is checked when it is created."""

from portal.admission.calls import Call, Handler, Object
from portal.admission.quota import about, verdict
from tenants.nodes import placement
from tenants.quota.ledger.gate import Gate
from tenants.quota.resources import PODS


async def steer(gate: Gate, call: Call) -> Object:
    """The mutating webhook: towards held nodes, or for a guest onto lent ones."""
    return await verdict(gate, call, {"namespace": str(call.request["namespace"])})


async def recheck(gate: Gate, call: Call) -> Object:
    """A toleration that is added later, or a binding that is made by hand."""
    found = call.request["object"]
    if found["kind"] == "Binding":
        claims = {"node": str(found["target"]["name"])}
    else:
        old = call.request["oldObject"]["spec"].get("tolerations") or ()
        added = [toleration for toleration in found["spec"].get("tolerations") or () if toleration not in old]
        claims = placement.reach(added, placement.is_guest(found))
    return await verdict(gate, call, about(call.request, PODS) | {"claims": claims}) if claims else {"allowed": True}


HANDLERS: dict[str, Handler] = {"steer": steer, "recheck": recheck}
