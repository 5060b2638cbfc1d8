"""API Priority and Fairness: one priority level for all tenants, in which each person and namespace queues apart."""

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

LEVEL_NAME = "tenure-tenants"
MOST_SHARES = 1000
_ACCOUNTS = "system:serviceaccounts"


class Level(NamedTuple):
    """A priority level's part of the API server's concurrency, in percent."""

    name: str
    shares: int
    before: float
    after: float


def _schema(name: str, precedence: int, level: str, flows: str, groups: Iterable[str]) -> Object:
    anything = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "clusterScope": True, "namespaces": ["*"]}
    rule = {
        "subjects": [{"kind": "Group", "group": {"name": group}} for group in groups],
        "resourceRules": [anything],
        "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
    }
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
    # A hand of 4 in 128 queues: a flood fills 4, and another flow shares all of those once in ten million.
    queuing = {"queues": 128, "handSize": 4, "queueLengthLimit": 50}
    limited = {
        "nominalConcurrencyShares": shares,
        "lendablePercent": 0,
        "borrowingLimitPercent": 0,
        "limitResponse": {"type": "Queue", "queuing": queuing},
    }
    others = sorted({labels.SYSTEM_NAMESPACE, *other_namespaces} - {labels.PEOPLE_NAMESPACE})
    found = [
        labels.managed(VERSION, LEVEL.name, LEVEL_NAME, spec={"type": "Limited", "limited": limited}),
        _schema("tenure-platform", 8500, "workload-low", "ByUser", [f"{_ACCOUNTS}:{name}" for name in others]),
        _schema("tenure-people", 8600, LEVEL_NAME, "ByUser", [f"{_ACCOUNTS}:{labels.PEOPLE_NAMESPACE}"]),
        # By namespace, since a tenant can make as many service accounts as it likes.
        _schema("tenure-workloads", 8700, LEVEL_NAME, "ByNamespace", [_ACCOUNTS]),
    ]
    if oidc:
        found.append(_schema("tenure-signed-in", 9800, LEVEL_NAME, "ByUser", ["system:authenticated"]))
    return found


def dilution(live: Iterable[Object], shares: int) -> list[Level]:
    """What each of a cluster's levels has now, and would have once tenants' level has these shares."""
    before = {
        level["metadata"]["name"]: (level["spec"].get("limited") or level["spec"].get("exempt") or {}).get(
            "nominalConcurrencyShares", 0
        )
        for level in live
    }
    after = before | {LEVEL_NAME: shares}

    def percent(name: str, among: dict[str, int]) -> float:
        return round(100 * among.get(name, 0) / (sum(among.values()) or math.inf), 1)

    names = sorted((name for name in after if after[name]), key=lambda name: (name != LEVEL_NAME, -after[name], name))
    return [Level(name, after[name], percent(name, before), percent(name, after)) for name in names]
