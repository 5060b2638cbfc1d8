"""List, then watch, and list again when the watch cannot go on."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, Protocol, TypeVar

from tenants.clusters.adapter import ClusterError, Kind, Kubernetes
from tenants.clusters.labels import Object

log = logging.getLogger(__name__)
T = TypeVar("T")
Key = tuple[str, str]  # namespace, name


class Listener(Protocol):
    def listed(self, pages: Iterable[list[Object]]) -> None: ...

    def changed(self, found: Object, deleted: bool) -> None: ...

    def broke(self, error: ClusterError) -> None: ...


def follow(api: Kubernetes, kind: Kind | str, listener: Listener, stop: threading.Event, **selectors: str) -> None:
    """Until `stop` is set. A kind given as text, such as `jobs.batch`, is looked up first."""
    version, complaint = "", ""

    def pages(found: Kind) -> Iterator[list[Object]]:
        nonlocal version
        at = ""
        for items, at in api.pages(found, **selectors):  # noqa: B007
            yield items
        version = at

    while not stop.is_set():
        try:
            found = api.discover(kind) if isinstance(kind, str) else kind
            if not version:
                listener.listed(pages(found))
            for event, changed in api.watch(found, version, stop, **selectors):
                listener.changed(changed, event == "DELETED")
                version, complaint = changed["metadata"]["resourceVersion"], ""
        except ClusterError as error:
            # After silence too: the server that comes back may have been restored to an earlier version.
            version = ""
            listener.broke(error)
            if error.status == 410:
                continue
            if complaint != (complaint := str(error.status)):
                log.warning("Cannot follow %s: %s", kind if isinstance(kind, str) else kind.plural, error)
            stop.wait(2)


class Mirror(Generic[T]):
    """A small summary of each object of one kind, kept current from another thread."""

    def __init__(self, summarise: Callable[[Object], T]) -> None:
        self._summarise = summarise
        self._lock = threading.Lock()
        self._held: dict[Key, T] = {}
        self._changes: dict[Key, T | None] = {}
        self.ready = False

    def listed(self, pages: Iterable[list[Object]]) -> None:
        fresh = {_key(found): self._summarise(found) for page in pages for found in page}
        with self._lock:
            self._changes |= dict.fromkeys(self._held) | fresh
            self._held, self.ready = fresh, True

    def changed(self, found: Object, deleted: bool) -> None:
        key, summary = _key(found), self._summarise(found)
        with self._lock:
            if deleted:
                self._held.pop(key, None)
                self._changes[key] = None
            elif self._held.get(key) != summary:
                self._held[key] = self._changes[key] = summary

    def broke(self, error: ClusterError) -> None:
        self.ready = False

    def all(self) -> dict[Key, T]:
        with self._lock:
            return dict(self._held)

    def take_changes(self) -> dict[Key, T | None]:
        """What has changed since the last call; None for what is gone."""
        with self._lock:
            changes, self._changes = self._changes, {}
        return changes


def _key(found: Object) -> Key:
    return found["metadata"].get("namespace", ""), found["metadata"]["name"]
