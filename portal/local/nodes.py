"""Simulated nodes: pods bound to any Node are marked as running, their resizes confirmed and their deletion finished.

No container is ever started.
"""

import sys
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError, Kubernetes
from tenants.clusters.following import follow
from tenants.clusters.labels import Object


def node(name: str, cpu: int, memory: str, gpus: int = 0) -> Object:
    capacity = {"cpu": str(cpu), "memory": memory, "ephemeral-storage": "1Ti", "pods": "250"}
    capacity |= {"nvidia.com/gpu": str(gpus)} if gpus else {}
    ready = {"type": "Ready", "status": "True", "reason": "Simulated"}
    return {
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}},
        "status": {"capacity": capacity, "allocatable": capacity, "conditions": [ready]},
    }


def _container_statuses(pod: Object, started: str) -> list[Object]:
    return [
        {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0}
        | {"ready": True, "started": True, "state": {"running": {"startedAt": started}}}
        | {"resources": container["resources"], "allocatedResources": container["resources"].get("requests")}
        for container in pod["spec"]["containers"]
    ]


class Kubelet:
    def __init__(self, api: Kubernetes) -> None:
        self.api, self.pool = api, ThreadPoolExecutor(8)

    def listed(self, pages: Iterable[list[Object]]) -> None:
        for page in pages:
            for pod in page:
                self.changed(pod, deleted=False)

    def changed(self, found: Object, deleted: bool) -> None:
        if not deleted:
            self.pool.submit(self._tend, found)

    def broke(self, error: ClusterError) -> None:
        pass

    def _tend(self, pod: Object) -> None:
        """A conflict is left alone: the change that caused it brings the pod here again."""
        metadata, status = pod["metadata"], pod["status"]
        name, namespace = metadata["name"], metadata["namespace"]
        if metadata.get("deletionTimestamp"):
            if metadata.get("finalizers") and status["phase"] in ("Pending", "Running"):
                self.api.patch(adapter.POD, name, namespace, {"status": {"phase": "Failed"}}, "status")
            elif metadata.get("deletionGracePeriodSeconds"):
                self.api.delete(adapter.POD, name, namespace, uid=metadata["uid"], gracePeriodSeconds=0)
            return
        confirmed = [container.get("resources") for container in status.get("containerStatuses", ())]
        if status["phase"] in ("Succeeded", "Failed") or confirmed == [
            c["resources"] for c in pod["spec"]["containers"]
        ]:
            return
        started = status.get("startTime") or f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        conditions = [
            {"type": kind, "status": "True", "lastTransitionTime": started}
            for kind in ("Initialized", "ContainersReady", "Ready")
        ]
        running = {
            "phase": "Running",
            "startTime": started,
            "conditions": [c for c in status.get("conditions", ()) if c["type"] == "PodScheduled"] + conditions,
            "containerStatuses": _container_statuses(pod, started),
        }
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": running}
        self.api.patch(adapter.POD, name, namespace, patch, "status")


if __name__ == "__main__":
    _directory = Path(sys.argv[2])
    _api = Kubernetes(sys.argv[1], (_directory / "ca.crt").read_text(), (_directory / "admin-token").read_text())
    follow(_api, adapter.POD, Kubelet(_api), threading.Event(), fieldSelector="spec.nodeName!=")
