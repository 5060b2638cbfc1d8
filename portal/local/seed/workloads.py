"""Pods for sample data and benchmarks."""

from tenants.clusters.labels import Object


def pod(namespace: str, name: str, cpu: str, memory: str = "128Mi", gpus: int = 0, **spec: object) -> Object:
    resources = {"requests": {"cpu": cpu, "memory": memory}} | ({"limits": {"nvidia.com/gpu": gpus}} if gpus else {})
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"containers": [{"name": "main", "image": "busybox", "resources": resources}], **spec},
    }
