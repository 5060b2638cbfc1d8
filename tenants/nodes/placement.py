"""Taints, tolerations and affinities: how nodes are marked, and what a pod is given or refused. No I/O.

A taint's value is the holder's id, so a toleration stops working by itself when a node changes hands.
"""

from collections.abc import Iterable
from typing import Any

from tenants.clusters.labels import GUEST
from tenants.nodes.rules import Phase

Object = dict[str, Any]

# Each is both a taint and a label. A node has one taint: LENT if guests may use it, else HELD.
HELD, LENT = "tenure.internal/held", "tenure.internal/lent"
TAINT_KEYS = (HELD, LENT)
NOBODY = "nobody"
HELD_ONLY = "tenure.internal/nodes", "held"
ADMIN_PREFIX = "admin.tenure.internal/"
GUEST_GRACE_SECONDS = 120
_GUEST_NEED = {"key": LENT, "operator": "Exists"}


def node_labels(now_in: Phase, admin_labels: dict[str, str]) -> dict[str, str]:
    labels = {ADMIN_PREFIX + key: value for key, value in admin_labels.items()}
    if now_in.heir is not None:
        labels[HELD] = str(now_in.open_to or NOBODY)
    return labels | ({LENT: labels[HELD]} if now_in.lent else {})


def node_taints(labels: dict[str, str]) -> list[Object]:
    key = LENT if LENT in labels else HELD
    return [{"key": key, "value": labels[key], "effect": "NoSchedule"}] if key in labels else []


def tolerates(toleration: Object, taint: Object) -> bool:
    return (
        toleration.get("effect", "") in ("", taint["effect"])
        and toleration.get("key", "") in ("", taint["key"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
    )


def is_guest(pod: Object) -> bool:
    return pod["spec"].get("priorityClassName") == GUEST


def wants_held_only(pod: Object) -> bool:
    return (pod["metadata"].get("labels") or {}).get(HELD_ONLY[0]) == HELD_ONLY[1]


def required_terms(spec: Object) -> list[Object]:
    affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
    return (affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or {}).get("nodeSelectorTerms") or []


def changes(pod: Object, holders: list[str]) -> list[Object]:
    """A JSON Patch for a pod whose tenant is at or under these holders. Applied twice, it adds nothing more."""
    spec, guest = pod["spec"], is_guest(pod)
    if not (guest or holders):
        return []
    affinity = dict(spec.get("affinity") or {})
    nodes = affinity["nodeAffinity"] = dict(affinity.get("nodeAffinity") or {})
    wanted: Object = {"affinity": affinity}
    need: Object
    if guest:
        need, tolerations = _GUEST_NEED, [_GUEST_NEED | {"effect": "NoSchedule"}]
        grace = spec.get("terminationGracePeriodSeconds", 30)
        wanted["terminationGracePeriodSeconds"] = min(grace, GUEST_GRACE_SECONDS)
    else:
        need = {"key": HELD, "operator": "In", "values": holders}
        tolerations = [
            {"key": key, "operator": "Equal", "value": holder, "effect": "NoSchedule"}
            for holder in holders
            for key in TAINT_KEYS
        ]
    if guest or wants_held_only(pod):
        # Terms are alternatives, so each must have it.
        terms = [
            term | {"matchExpressions": _with(term.get("matchExpressions"), [need])}
            for term in required_terms(spec) or [{}]
        ]
        nodes["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": terms}
    else:
        key, preference = "preferredDuringSchedulingIgnoredDuringExecution", {"matchExpressions": [need]}
        nodes[key] = _with(nodes.get(key), [{"weight": 100, "preference": preference}])
    wanted["tolerations"] = _with(spec.get("tolerations"), tolerations)
    return [{"op": "add", "path": f"/spec/{key}", "value": new} for key, new in wanted.items() if spec.get(key) != new]


def _with(present: list[Object] | None, more: list[Object]) -> list[Object]:
    return [*(present or ()), *(item for item in more if item not in (present or ()))]


def reach(tolerations: Iterable[Object], guest: bool) -> Object:
    """Whose nodes these tolerations open: `holders`, and `anyones` if they open everybody's."""
    found: Object = {}
    for toleration in tolerations:
        key = toleration.get("key", "")
        if key in ("", *TAINT_KEYS) and toleration.get("effect", "") in ("", "NoSchedule"):
            if toleration.get("operator", "Equal") == "Equal":
                found.setdefault("holders", []).append(str(toleration.get("value", "")))
            elif not (guest and key == LENT):
                found["anyones"] = True
    return found


def _confined_to(spec: Object, key: str, operator: str) -> list[str] | None:
    """The values that every alternative requires of this label; None if some alternative does not."""
    values: list[str] = []
    for term in required_terms(spec) or [{}]:
        needs = [e for e in term.get("matchExpressions") or () if (e["key"], e["operator"]) == (key, operator)]
        if not needs:
            return None
        values += needs[-1].get("values", ())
    return None if spec.get("nodeName") else values


def claims(pod: Object) -> Object:
    """What the ledger must check of a new pod's placement (`placement.lua`). Empty for an ordinary pod."""
    spec, guest = pod["spec"], is_guest(pod)
    found = reach(spec.get("tolerations") or (), guest)
    if node := spec.get("nodeName"):
        found["node"] = str(node)
    if guest:
        found["guest"] = True
        hasty = spec.get("terminationGracePeriodSeconds", 30) <= GUEST_GRACE_SECONDS
        found["confined"] = hasty and _confined_to(spec, LENT, "Exists") is not None
    elif wants_held_only(pod):
        holders = _confined_to(spec, HELD, "In")
        found["holders"] = [*found.get("holders", ()), *(holders or ())]
        found["confined"] = holders is not None
    return found
