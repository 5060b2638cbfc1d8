"""API Priority and Fairness: two priority levels for all tenants, in which each person and namespace queues apart."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from tenants.clusters import labels
from tenants.clusters.adapter import Kind
from tenants.clusters.labels import Object

VERSION = "flowcontrol.apiserver.k8s.io/v1"
LEVEL = Kind(VERSION, "PriorityLevelConfiguration", "prioritylevelconfigurations")
SCHEMA = Kind(VERSION, "FlowSchema", "flowschemas")
KINDS = {kind.name: kind for kind in (LEVEL, SCHEMA)}

GENERAL, LISTS = "tenure-tenants", "tenure-tenants-lists"
FEWEST_SHARES, MOST_SHARES = 2, 1000
_ACCOUNTS = "system:serviceaccounts"


class Level(NamedTuple):
    """A priority level's part of the API server's concurrency, in percent."""

    name: str
    shares: int
    before: float
    after: float


def _split(shares: int) -> dict[str, int]:
    """Lists are the costly requests. In a level of their own, a flood of them holds no seat that a write needs."""
    return {GENERAL: shares - (lists := max(1, shares // 4)), LISTS: lists}


def _level(name: str, shares: int) -> Object:
    # A hand of 4 in 128 queues: a flood fills 4, and another flow shares all of those once in ten million.
    queuing = {"queues": 128, "handSize": 4, "queueLengthLimit": 50}
    limited = {
        "nominalConcurrencyShares": shares,
        "lendablePercent": 0,
        "borrowingLimitPercent": 0,
        "limitResponse": {"type": "Queue", "queuing": queuing},
    }
    return labels.managed(VERSION, LEVEL.name, name, spec={"type": "Limited", "limited": limited})


def _schema(name: str, precedence: int, level: str, flows: str, groups: Iterable[str]) -> Object:
    verbs = ["list", "watch"] if level == LISTS else ["*"]
    anything = {"verbs": verbs, "apiGroups": ["*"], "resources": ["*"], "clusterScope": True, "namespaces": ["*"]}
    rule = {"subjects": [{"kind": "Group", "group": {"name": group}} for group in groups], "resourceRules": [anything]}
    if level != LISTS:
        rule["nonResourceRules"] = [{"verbs": ["*"], "nonResourceURLs": ["*"]}]
    spec = {
        "matchingPrecedence": precedence,
        "priorityLevelConfiguration": {"name": level},
        "distinguisherMethod": {"type": flows},
        "rules": [rule],
    }
    return labels.managed(VERSION, SCHEMA.name, name, spec=spec)


def objects(shares: int, other_namespaces: Iterable[str], *, oidc: bool) -> list[Object]:
    """They match after Kubernetes' schemas for its own parts and a site's (1000 by default), before its catch-alls.

    The API server tries every subject in turn on every request. So these name the few namespaces that are not
    tenants', and leave their service accounts where Kubernetes puts them.
    """
    others = sorted({labels.SYSTEM_NAMESPACE, *other_namespaces} - {labels.PEOPLE_NAMESPACE})
    callers = [
        ("tenure-people", 8600, "ByUser", f"{_ACCOUNTS}:{labels.PEOPLE_NAMESPACE}"),
        # By namespace, since a tenant can make as many service accounts as it likes.
        ("tenure-workloads", 8700, "ByNamespace", _ACCOUNTS),
        *([("tenure-signed-in", 9800, "ByUser", "system:authenticated")] if oidc else []),
    ]
    found = [_level(name, part) for name, part in _split(shares).items()]
    found.append(_schema("tenure-platform", 8500, "workload-low", "ByUser", [f"{_ACCOUNTS}:{name}" for name in others]))
    for name, precedence, flows, group in callers:
        found.append(_schema(f"{name}-lists", precedence, LISTS, flows, [group]))
        found.append(_schema(name, precedence + 1, GENERAL, flows, [group]))
    return found


def dilution(live: Iterable[Object], shares: int) -> list[Level]:
    """What each of a cluster's levels has now, and would have once tenants' levels have these shares."""
    before = {
        level["metadata"]["name"]: (level["spec"].get("limited") or level["spec"].get("exempt") or {}).get(
            "nominalConcurrencyShares", 0
        )
        for level in live
    }
    after = before | _split(shares)

    def percent(name: str, among: dict[str, int]) -> float:
        return round(100 * among.get(name, 0) / (sum(among.values()) or math.inf), 1)

    names = sorted(
        (name for name in after if after[name]), key=lambda name: (name not in (GENERAL, LISTS), -after[name], name)
    )
    return [Level(name, after[name], percent(name, before), percent(name, after)) for name in names]
