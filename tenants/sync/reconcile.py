"""Making one namespace in a cluster match what is wanted. No database here, so many run side by side."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError, Kind, Kubernetes, Unreachable
from tenants.clusters.labels import Object
from tenants.namespaces import fingerprints, manifests
from tenants.namespaces.models import Namespace, State
from tenants.namespaces.profiles import extras

# Applying against this version conflicts with any object that exists, and creates one that does not.
_ONLY_IF_ABSENT = "1"
GONE = "It has been deleted in the cluster, and Tenure does not make an adopted namespace again. Release it."


def key_of(found: Object) -> str:
    return f"{extras.kind_key(found)}/{found['metadata']['name']}"


def kinds_in(keys: Iterable[str]) -> list[str]:
    """The kinds that every namespace has, and those that these keys name."""
    named = {key.partition("/")[0] for key in keys} - {adapter.NAMESPACE.name, *manifests.KINDS}
    return [*manifests.KINDS, *sorted(named)]


def kind_of(api: Kubernetes, kind_key: str) -> Kind:
    return manifests.KINDS.get(kind_key) or extras.served_as(api, kind_key)


def ours_inside(api: Kubernetes, name: str, kind_keys: Iterable[str]) -> Iterator[tuple[str, Object]]:
    """What carries our label in a namespace, by key. A kind that the cluster no longer has holds nothing."""
    for kind_key in kind_keys:
        selector = labels.MANAGED if kind_key in manifests.KINDS else extras.EXTRA
        with adapter.ignoring(404):
            for found in api.all(kind_of(api, kind_key), name, labelSelector=selector):
                yield f"{kind_key}/{found['metadata']['name']}", found


def labels_to_put_back(before: dict[str, str] | None, live: Object, wanted: Collection[str] = ()) -> dict[str, str]:
    """An adopted namespace's own labels that ours replaced, and are about to stop replacing."""
    ours = fingerprints.owned(live, "labels")
    return {key: value for key, value in (before or {}).items() if key in ours and key not in wanted}


def is_ours(namespace: Namespace, live: Object) -> bool:
    return live["metadata"]["uid"] == namespace.uid or labels.labels_of(live).get(labels.NAMESPACE_KEY) == namespace.key


@dataclass
class Outcome:
    uid: str
    applied: dict[str, list[str]]
    labels_before: dict[str, str] | None = None
    error: str = ""
    is_foreign: bool = False
    terminating: Object | None = None  # the namespace, if the cluster is deleting it


class Reconciler:
    def __init__(self, api: Kubernetes, namespace: Namespace, own: Object) -> None:
        """`own` is the Namespace object itself."""
        self.api, self.namespace, self.own = api, namespace, own
        self.outcome = Outcome(namespace.uid, dict(namespace.applied), namespace.labels_before)
        self._live: Object | None = None

    def run(self, guard_rails: list[Object], access: list[Object], may_open: bool) -> Outcome:
        """Access is granted last, and only if all before it worked. Access that has ended goes whatever fails."""
        try:
            if self._claim(map(key_of, (*guard_rails, *access))):
                self._fill(guard_rails, access, may_open)
        except Unreachable:
            raise
        except ClusterError as error:
            self.outcome.error = str(error)
        return self.outcome

    def _claim(self, wanted: Iterable[str]) -> bool:
        """Whether the namespace exists, is ours and can be written to."""
        namespace, outcome = self.namespace, self.outcome
        if outcome.uid and not (namespace.suspect or namespace.delete_asked_at or namespace.adopted):
            return True
        may_create = not (namespace.delete_asked_at or namespace.adopted)
        if not outcome.uid and may_create:
            with adapter.ignoring(409):
                return self._create()
        live = self._live = self.api.get(adapter.NAMESPACE, namespace.name)
        if live is None or not is_ours(namespace, live):
            outcome.uid, outcome.applied, outcome.is_foreign = "", {}, live is not None
            if live is None and namespace.adopted and not namespace.delete_asked_at:
                outcome.error = GONE
            return live is None and may_create and self._create()
        outcome.uid = live["metadata"]["uid"]
        if live["metadata"].get("deletionTimestamp"):
            outcome.terminating = live
            return False
        if namespace.adopted and outcome.labels_before is None:
            ours = fingerprints.owned(live, "labels")
            outcome.labels_before = {key: value for key, value in labels.labels_of(live).items() if key not in ours}
        self._read_back(live, wanted)
        return True

    def _create(self) -> bool:
        body = self.own
        live = self.api.apply(adapter.NAMESPACE, body, resourceVersion=_ONLY_IF_ABSENT)
        self.outcome.uid = live["metadata"]["uid"]
        self.outcome.applied = {key_of(body): [fingerprints.sent(body), fingerprints.stored(live)]}
        return True

    def _read_back(self, live: Object, wanted: Iterable[str]) -> None:
        recorded, found = self.outcome.applied, [(key_of(live), live)]
        unread: dict[str, list[str]] = {}
        for kind_key in kinds_in([*recorded, *wanted]):
            try:
                found += ours_inside(self.api, self.namespace.name, [kind_key])
            except ClusterError as error:
                # A right that the site has taken back from a profile must not stop us from taking access away.
                if kind_key in manifests.KINDS or isinstance(error, Unreachable):
                    raise
                unread |= {key: ["", was] for key, (_, was) in recorded.items() if key.startswith(f"{kind_key}/")}
        self.outcome.applied = unread
        for key, body in found:
            now = fingerprints.stored(body)
            self.outcome.applied[key] = recorded[key] if recorded.get(key, ["", ""])[1] == now else [now, now]

    def _fill(self, guard_rails: list[Object], access: list[Object], may_open: bool) -> None:
        namespace, applied = self.namespace, self.outcome.applied
        own = self.own
        for body in (own, *guard_rails):
            self._attempt(key_of(body), partial(self._put, body))
        if namespace.state != State.READY and not (namespace.delete_asked_at or namespace.adopted):
            # Pods are refused until this exists, and "ready" should not be a race with the controller that makes it.
            account = {"apiVersion": "v1", "kind": "ServiceAccount"}
            metadata = {"name": "default", "namespace": namespace.name}
            self.api.apply(adapter.SERVICE_ACCOUNT, account | {"metadata": metadata})
        safe = may_open and not self.outcome.error
        for body in access:
            if safe or key_of(body) in applied:
                self._attempt(key_of(body), partial(self._put, body))
        for key in sorted(applied.keys() - map(key_of, (own, *guard_rails, *access))):
            self._attempt(key, partial(self._prune, key))

    def _attempt(self, key: str, step: Callable[[], None]) -> None:
        try:
            step()
        except Unreachable:
            raise
        except ClusterError as error:
            self.outcome.error = self.outcome.error or f"{key}: {error}"

    def _prune(self, key: str) -> None:
        kind_key, _, name = key.partition("/")
        with adapter.ignoring(404):
            self.api.delete(kind_of(self.api, kind_key), name, self.namespace.name)
        del self.outcome.applied[key]

    def _put(self, body: Object) -> None:
        key, wanted = key_of(body), fingerprints.sent(body)
        if self.outcome.applied.get(key, [""])[0] != wanted:
            live = self._apply_own(body) if body is self.own else self._apply(body)
            self.outcome.applied[key] = [wanted, fingerprints.stored(live)]

    def _apply_own(self, body: Object) -> Object:
        uid = self.outcome.uid
        if self._live and (back := labels_to_put_back(self.outcome.labels_before, self._live, labels.labels_of(body))):
            self.api.patch(adapter.NAMESPACE, self.namespace.name, "", {"metadata": {"uid": uid, "labels": back}})
        return self.api.apply(adapter.NAMESPACE, body, uid=uid)

    def _apply(self, body: Object) -> Object:
        kind = kind_of(self.api, extras.kind_key(body))._replace(api_version=body["apiVersion"])
        if extras.EXTRA in labels.labels_of(body) and key_of(body) not in self.outcome.applied:
            # A tenant may have an object of this name. Taking it over would end with pruning it.
            with adapter.ignoring(409):
                return self.api.apply(kind, body, resourceVersion=_ONLY_IF_ABSENT)
            there = self.api.get(kind, body["metadata"]["name"], self.namespace.name)
            if there and not fingerprints.owned(there, "labels"):
                raise ClusterError("the namespace has one of this name that is not Tenure's. Rename or delete that.")
        try:
            return self.api.apply(kind, body)
        except ClusterError as error:
            if "cannot change roleRef" not in str(error):
                raise
        self.api.delete(kind, body["metadata"]["name"], self.namespace.name)
        return self.api.apply(kind, body)
