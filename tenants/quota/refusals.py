"""What a refusal says: what was asked, what stopped it, and what to do."""

from typing import Any
from urllib.parse import urlencode

from tenants.quota.quantities import LARGEST, readable
from tenants.quota.resources import in_order, unscoped
from tenants.quota.sizes import MOST_RESOURCES

RECOUNTING = "Tenure is recounting this cluster's usage; retry shortly."
NO_LEDGER = "Tenure cannot reach its ledger, so cannot check quota; retry shortly."
TOO_MANY_RESOURCES = f"One object can use {MOST_RESOURCES} different resources at most."
PROBE_ANSWER = "Tenure answered probe "
_PLACEMENT = {
    "blanket": "A toleration here would open nodes that other groups own. Tolerate taints by their keys instead.",
    "toleration": "A toleration or affinity here names nodes that {tenant_name} does not hold. Leave it out: "
    "pods are given what they need for their own nodes.",
    "node": "The node {node} is dedicated to another group, or is changing hands. Let the scheduler choose.",
    "pinned": "A guest, or a pod that asks for held nodes only, cannot set nodeName. Use a nodeSelector.",
    "no nodes": "This pod asks for held nodes only, and {tenant_name} holds none here. Leave the label "
    "tenure.internal/nodes out, or lease some at {url}/nodes/",
    "no guests": "This cluster runs a queueing scheduler, so it has no guests. Leave priorityClassName out.",
    "unsteered": "This namespace is still being given its nodes; retry shortly.",
}
STRANGER = "This caller is not a registered cluster."


def _named(key: str) -> str:
    resource, priority_class = unscoped(key)
    return resource + (f" at priority {priority_class}" if priority_class else "")


def _shortage(key: str, level: dict[str, Any], refusal: dict[str, Any]) -> str:
    more, left, used, limit = (readable(key, level[figure]) for figure in ("more", "left", "used", "limit"))
    held_back = level["limit"] - level["used"] - level["left"]
    return (
        f"{_named(key)}: {more} requested, but {f'only {left}' if level['left'] else 'nothing'} is left in "
        f"{level['name']} ({used} of {limit} in use"
        + (f", {readable(key, held_back)} guaranteed to others)" if held_back > 0 else ")")
        + ("." if level["level"] == refusal["tenant"] else f", which {refusal['tenant_name']} belongs to.")
    )


def message(refusal: dict[str, Any], cluster: str, kind: str, priority_class: str | None) -> str:
    """`refusal` is an answer of `reserve.lua`."""
    why = refusal["why"]
    if why == "stranger":
        return STRANGER
    if why in _PLACEMENT:
        return _PLACEMENT[why].format_map(refusal)
    if why == "said":
        return refusal["message"]
    if why == "recounting":
        if problem := refusal.get("problem"):
            return f"Tenure cannot count {kind}, which are limited here. Tell an operator: {problem}"
        return RECOUNTING
    if why == "unknown":
        return "Tenure does not know this namespace. If it is new, retry shortly; otherwise tell an operator."
    page = f"{refusal['url']}/tenants/{refusal['tenant']}/"
    if why == "closed":
        return f"This namespace is being deleted. An admin of {refusal['tenant_name']} can see to it at {page}"
    if why == "huge":
        key = refusal["resource"]
        return f"{_named(key)}: one namespace can hold {readable(key, LARGEST)} at most. Check the figure's unit."
    if why == "unstated":
        resource = unscoped(refusal["resource"])[0]
        return (
            f"{resource} is limited in {refusal['name']}, so every container must state it: "
            f"set resources.{resource}. See {page}"
        )
    if why == "class":
        query = urlencode({"cluster": cluster, "priority_class": priority_class})
        return (
            f"{refusal['tenant_name']} holds no quota for the priority class {priority_class}. "
            f"Leave priorityClassName out, or ask for some at {page}requests/new/?{query}"
        )
    short = sorted(refusal["short"], key=in_order)
    lines = [_shortage(key, refusal["short"][key], refusal) for key in short]
    return " ".join([*lines, f"Ask for more at {page}requests/new/?{urlencode({'cluster': cluster})}"])
