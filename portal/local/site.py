"""Driving a running demo as its users do, through the REST API and the Kubernetes API. For tests and benchmarks."""

import itertools
import time
from collections.abc import Callable
from typing import Any, TypeVar

import orjson
import urllib3
import yaml

from portal.local.demo import CLUSTER, Demo
from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError, Kind, Kubernetes, Unreachable
from tenants.clusters.labels import Object

T = TypeVar("T")
# Seconds to wait for anything. Tests run side by side, and even a sign-in has taken over 5 s among them.
PATIENCE = 60


def eventually(condition: Callable[[], T], seconds: float = PATIENCE, pause: float = 0.05) -> T:
    """The condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still {result!r} after {seconds} s")
        time.sleep(pause)
    return result


class Site:
    def __init__(self, demo: Demo) -> None:
        self.demo, self.processes, self.root = demo, demo.processes, demo.details["root"]
        self.admin = demo.cluster.admin
        self._http, self._numbers = urllib3.PoolManager(maxsize=32, retries=False, timeout=60), itertools.count(1)

    def send(self, method: str, path: str, body: Any = None, token: str = "") -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {token or self.demo.details['token']}"}
        response = self._http.request(method, f"{self.demo.url}/api/v1/{path}", json=body, headers=headers)
        return response.status, orjson.loads(response.data) if response.data else None

    def call(self, method: str, path: str, body: Any = None, token: str = "") -> Any:
        """As an operator, unless a token is given. Raises unless it succeeds."""
        status, answer = self.send(method, path, body, token)
        if status >= 300:
            raise RuntimeError(f"{method} {path} gave {status}: {answer}")
        return answer

    def tenant(self, parent: int | None = None, name: str = "", **limits: object) -> int:
        body = {"parent": parent or self.root, "name": name or f"Group {next(self._numbers)}"}
        tenant = self.call("POST", "tenants/", body)["id"]
        if limits:
            self.set_quota(tenant, {resource: {"limit": limit} for resource, limit in limits.items()})
        return tenant

    def quota(self, tenant: int, cluster: str = CLUSTER) -> Object:
        return self.call("GET", f"tenants/{tenant}/quota/{cluster}/")

    def used(self, tenant: int, resource: str = "cpu") -> str | None:
        return self.quota(tenant).get(resource, {"used": "0"})["used"]

    def set_quota(self, tenant: int, quota: Object, cluster: str = CLUSTER, query: str = "") -> None:
        """Returns once it is enforced."""
        path = f"tenants/{tenant}/quota/{cluster}/{query}"
        self.call("PATCH", path, quota)
        eventually(
            lambda: all(now["enforced"] for key, now in self.call("GET", path).items() if key in quota), pause=0.01
        )

    def ask_namespace(self, tenant: int, name: str = "", **more: object) -> Object:
        body = {"tenant": tenant, "cluster": CLUSTER, "name": name or f"space-{next(self._numbers)}"}
        return self.call("POST", "namespaces/", body | more)

    def in_state(self, namespace: Object, state: str = "ready", seconds: float = PATIENCE) -> Object:
        path = f"namespaces/{namespace['id']}/"
        return eventually(lambda: (now := self.call("GET", path))["state"] == state and now, seconds, pause=0.02)

    def namespace(self, tenant: int, name: str = "", **more: object) -> str:
        """Gives its name, once it is ready."""
        return self.in_state(self.ask_namespace(tenant, name, **more))["name"]

    def person(self, tenant: int, role: str, email: str = "", **more: object) -> Object:
        """Gives the new membership, with a `token` of its holder's."""
        email = email or f"person-{next(self._numbers)}@example.edu"
        membership = self.call("POST", "memberships/", {"tenant": tenant, "email": email, "role": role} | more)
        token = self.call("POST", "tokens/", {"name": "test", "user": membership["user"]})["token"]
        return membership | {"token": token, "email": email}

    def kubernetes_as(self, person: Object) -> Kubernetes:
        text = self.call("POST", f"clusters/{CLUSTER}/kubeconfig/", {}, person["token"])["kubeconfig"]
        token = yaml.safe_load(text)["users"][0]["user"]["token"]
        return adapter.connect(self.demo.cluster.server, self.demo.cluster.ca, token)

    def refusal(self, body: Object, kind: Kind = adapter.POD, api: Kubernetes | None = None, **query: str) -> str:
        """Try to create it, as the cluster's administrator unless `api` is given. Empty if it was admitted."""
        try:
            (api or self.admin).create(kind, body, **query)
        except ClusterError as error:
            if isinstance(error, Unreachable) and not error.status:
                raise
            return str(error)
        return ""
