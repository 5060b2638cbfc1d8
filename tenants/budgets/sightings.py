"""What metering needs to know of a pod or a volume claim, read from the object itself."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from tenants.budgets.prices import STORAGE, is_metered
from tenants.clusters.labels import GUEST, Object
from tenants.quota import sizes
from tenants.quota.resources import CLAIMS, PODS

UNKNOWN = 0  # an end that the object does not record

_metered = lru_cache(maxsize=1024)(is_metered)


class Sighting(NamedTuple):
    uid: str
    namespace: str
    name: str
    node: str
    guest: bool
    size: str
    starts: int
    ends: int | None  # later than `at` while a deleted pod has grace left
    at: int

    @property
    def is_over(self) -> bool:
        return self.ends is not None and self.ends <= self.at


def size_text(size: sizes.Size) -> str:
    return ",".join(
        f"{resource}={amount}" for resource, amount in sorted(size.items()) if amount and _metered(resource)
    )


@lru_cache(maxsize=16384)
def parse_size(text: str) -> tuple[tuple[str, int], ...]:
    parts = (part.partition("=") for part in text.split(",") if part)
    return tuple((resource, int(amount)) for resource, _, amount in parts)


def _second(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp())


def _condition(status: Object, kind: str, state: str) -> str | None:
    conditions = status.get("conditions", ())
    return next((c.get("lastTransitionTime") for c in conditions if (c["type"], c["status"]) == (kind, state)), None)


def _finished(status: Object) -> int | None:
    containers = (*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ()))
    times = [(container.get("state") or {}).get("terminated", {}).get("finishedAt") for container in containers]
    # A container that never started is reported as having finished in 1970.
    return max((at for text in times if text and (at := _second(text)) > 0), default=None)


def of_pod(pod: Object, at: int, deleted: bool, live: bool) -> Sighting | None:
    """None until it has a node. `live` says that the change has only just happened."""
    metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status") or {}
    if not (node := spec.get("nodeName")):
        return None
    ends = [at] if deleted else []
    if (deadline := sizes.counts_until(pod)) is not None:
        ends.append(int(deadline))
    if status.get("phase") in ("Succeeded", "Failed"):
        ends.append(min(at, _finished(status) or (at if live else UNKNOWN)))
    # Its size while it ran, whether or not it still does, and whichever quota that counts against.
    running = {"metadata": {}, "spec": spec | {"priorityClassName": ""}, "status": status | {"phase": ""}}
    size = sizes.size_of(PODS, running, at)
    starts = min(at, _second(_condition(status, "PodScheduled", "True") or metadata["creationTimestamp"]))
    guest = spec.get("priorityClassName") == GUEST
    identity = metadata["uid"], metadata["namespace"], metadata["name"]
    return Sighting(*identity, node, guest, size_text(size), starts, min(ends, default=None), at)


def of_claim(claim: Object, at: int, deleted: bool, live: bool) -> Sighting | None:
    """None until it has a volume. It holds that until it is gone, however long its deletion takes."""
    metadata, phase = claim["metadata"], (claim.get("status") or {}).get("phase")
    if phase not in ("Bound", "Lost"):
        return None
    size = {key: amount for key, amount in sizes.size_of(CLAIMS, claim, at).items() if key.endswith(STORAGE)}
    resource = max(size, key=len)  # with its class, if it has one
    # A claim does not say when it was bound, but the server notes when its status was written.
    written = [entry["time"] for entry in metadata.get("managedFields", ()) if entry.get("subresource") == "status"]
    starts = min([at, *map(_second, written)])
    identity = metadata["uid"], metadata["namespace"], metadata["name"]
    ends = at if deleted else None
    return Sighting(*identity, "", False, size_text({resource: size[resource]}), starts, ends, at)


READERS: dict[str, Callable[[Object, int, bool, bool], Sighting | None]] = {PODS: of_pod, CLAIMS: of_claim}
