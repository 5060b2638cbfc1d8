"""Tenure's objects of a few kinds, as a cluster holds them: applied only where they differ, and pruned."""

from collections.abc import Iterable
from typing import Any

from tenants.clusters import labels
from tenants.clusters.adapter import Kind, Kubernetes
from tenants.clusters.labels import Object
from tenants.quota.quantities import thousandths

_QUANTITIES = ("nominalQuota", "borrowingLimit")


def _key(found: Object) -> tuple[str, str, str]:
    return found["kind"], found["metadata"].get("namespace", ""), found["metadata"]["name"]


def _respelled(value: Any) -> Any:
    """Kueue's webhooks write 1000 as 1k."""
    if isinstance(value, dict):
        return {key: thousandths(str(part)) if key in _QUANTITIES else _respelled(part) for key, part in value.items()}
    return list(map(_respelled, value)) if isinstance(value, list) else value


def _has(live: Any, wanted: Any) -> bool:
    """The API server fills in defaults, so only the fields that we state count. A list is stated whole."""
    if isinstance(wanted, dict):
        return all(_has((live or {}).get(key), part) for key, part in wanted.items())
    if isinstance(wanted, list):
        return live == wanted or _respelled(live or []) == _respelled(wanted)
    return bool(live == wanted)


class Holdings:
    def __init__(self, api: Kubernetes, kinds: dict[str, Kind]) -> None:
        self.api, self.kinds = api, kinds
        found = (found for kind in kinds.values() for found in api.all(kind, labelSelector=labels.MANAGED))
        self._live = {_key(one): one for one in found}

    def of(self, kind: Kind) -> list[Object]:
        return [found for found in self._live.values() if found["kind"] == kind.name]

    def put(self, body: Object) -> None:
        live = self._live.get(_key(body))
        if live is None or not _has(live.get("spec"), body["spec"]):
            self._live[_key(body)] = self.api.apply(self.kinds[body["kind"]], body)

    def unwanted(self, wanted: Iterable[Object]) -> list[Object]:
        """Those that name others come first."""
        keys = set(map(_key, wanted))
        return [found for key, found in reversed(self._live.items()) if key not in keys]

    def remove(self, found: Object) -> None:
        if not found["metadata"].get("deletionTimestamp"):
            kind, namespace, name = _key(found)
            self.api.delete(self.kinds[kind], name, namespace, uid=found["metadata"]["uid"])
