"""Making one namespace in a cluster match what is wanted. No database here, so many run side by side."""

from dataclasses import dataclass

from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError, Kubernetes, Unreachable
from tenants.clusters.labels import Object
from tenants.namespaces import manifests
from tenants.namespaces.models import Namespace, State

# Applying against this version conflicts with any object that exists, and creates one that does not.
_ONLY_IF_ABSENT = "1"


def key_of(found: Object) -> str:
    return f"{found['kind']}/{found['metadata']['name']}"


def is_ours(namespace: Namespace, live: Object) -> bool:
    return live["metadata"]["uid"] == namespace.uid or labels.labels_of(live).get(labels.NAMESPACE_KEY) == namespace.key


@dataclass
class Outcome:
    uid: str
    applied: dict[str, list[str]]
    error: str = ""
    is_foreign: bool = False
    terminating: Object | None = None  # the namespace, if the cluster is deleting it


class Reconciler:
    def __init__(self, api: Kubernetes, namespace: Namespace, own: Object) -> None:
        """`own` is the Namespace object itself."""
        self.api, self.namespace, self.own = api, namespace, own
        self.outcome = Outcome(namespace.uid, dict(namespace.applied))

    def run(self, guard_rails: list[Object], access: list[Object], may_open: bool) -> Outcome:
        """Access is granted last, and only if all before it worked. Access that has ended goes whatever fails."""
        try:
            if self._claim():
                self._fill(guard_rails, access, may_open)
        except Unreachable:
            raise
        except ClusterError as error:
            self.outcome.error = str(error)
        return self.outcome

    def _claim(self) -> bool:
        """Whether the namespace exists, is ours and can be written to."""
        namespace, outcome = self.namespace, self.outcome
        if outcome.uid and not (namespace.suspect or namespace.delete_asked_at):
            return True
        if not outcome.uid and not namespace.delete_asked_at:
            with adapter.ignoring(409):
                return self._create()
        live = self.api.get(adapter.NAMESPACE, namespace.name)
        if live is None or not is_ours(namespace, live):
            outcome.uid, outcome.applied, outcome.is_foreign = "", {}, live is not None
            return live is None and not namespace.delete_asked_at and self._create()
        outcome.uid = live["metadata"]["uid"]
        if live["metadata"].get("deletionTimestamp"):
            outcome.terminating = live
            return False
        self._read_back(live)
        return True

    def _create(self) -> bool:
        body = self.own
        live = self.api.apply(adapter.NAMESPACE, body, resourceVersion=_ONLY_IF_ABSENT)
        self.outcome.uid = live["metadata"]["uid"]
        self.outcome.applied = {key_of(body): [labels.fingerprint(body), labels.fingerprint(live)]}
        return True

    def _read_back(self, live: Object) -> None:
        recorded, name = self.outcome.applied, self.namespace.name
        inside = (self.api.all(kind, name, labelSelector=labels.MANAGED) for kind in manifests.KINDS.values())
        self.outcome.applied = {}
        for found in (live, *(found for objects in inside for found in objects)):
            key, now = key_of(found), labels.fingerprint(found)
            self.outcome.applied[key] = recorded[key] if recorded.get(key, ["", ""])[1] == now else [now, now]

    def _fill(self, guard_rails: list[Object], access: list[Object], may_open: bool) -> None:
        namespace, applied = self.namespace, self.outcome.applied
        own = self.own
        for body in (own, *guard_rails):
            self._put(body)
        if namespace.state != State.READY and not namespace.delete_asked_at:
            # Pods are refused until this exists, and "ready" should not be a race with the controller that makes it.
            account = {"apiVersion": "v1", "kind": "ServiceAccount"}
            metadata = {"name": "default", "namespace": namespace.name}
            self.api.apply(adapter.SERVICE_ACCOUNT, account | {"metadata": metadata})
        safe = may_open and not self.outcome.error
        for body in access:
            if safe or key_of(body) in applied:
                self._put(body)
        for key in applied.keys() - map(key_of, (own, *guard_rails, *access)):
            kind, _, name = key.partition("/")
            self.api.delete(manifests.KINDS[kind], name, namespace.name)
            del applied[key]

    def _put(self, body: Object) -> None:
        key, wanted = key_of(body), labels.fingerprint(body)
        if self.outcome.applied.get(key, [""])[0] == wanted:
            return
        try:
            live = self._apply(body)
        except Unreachable:
            raise
        except ClusterError as error:
            self.outcome.error = self.outcome.error or f"{key}: {error}"
        else:
            self.outcome.applied[key] = [wanted, labels.fingerprint(live)]

    def _apply(self, body: Object) -> Object:
        if body["kind"] == adapter.NAMESPACE.name:
            return self.api.apply(adapter.NAMESPACE, body, uid=self.outcome.uid)
        kind = manifests.KINDS[body["kind"]]
        try:
            return self.api.apply(kind, body)
        except ClusterError as error:
            if "cannot change roleRef" not in str(error):
                raise
        self.api.delete(kind, body["metadata"]["name"], self.namespace.name)
        return self.api.apply(kind, body)
