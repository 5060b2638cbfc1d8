"""The one way that Tenure talks to a Kubernetes API server. Objects are plain dicts."""

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

import orjson
import urllib3

from tenants.clusters.labels import Object

FIELD_MANAGER = "tenure"
CONNECT_SECONDS, READ_SECONDS = 3, 20
# The server ends each watch after this long, so one that outlives it has gone silent.
WATCH_SECONDS = 20
PAGE = 500


class Kind(NamedTuple):
    api_version: str
    name: str
    plural: str
    metadata_only: bool = False  # lists and watches leave the content behind, as Tenure has no use for it

    def path(self, namespace: str = "", name: str = "") -> str:
        base = f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{base}{scope}/{self.plural}" + (f"/{quote(name, safe='')}" if name else "")


RBAC = "rbac.authorization.k8s.io/v1"
NAMESPACE = Kind("v1", "Namespace", "namespaces")
POD = Kind("v1", "Pod", "pods")
NODE = Kind("v1", "Node", "nodes")
CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
SERVICE = Kind("v1", "Service", "services")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
LIMIT_RANGE = Kind("v1", "LimitRange", "limitranges")
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses")
ROLE_BINDING = Kind(RBAC, "RoleBinding", "rolebindings")
CLUSTER_ROLE_BINDING = Kind(RBAC, "ClusterRoleBinding", "clusterrolebindings")
VALIDATING_WEBHOOKS = Kind(
    "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"
)
MUTATING_WEBHOOKS = Kind(
    VALIDATING_WEBHOOKS.api_version, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"
)
TENANT_REPORT = Kind("tenure.internal/v1", "Tenant", "tenants")


class ClusterError(Exception):
    """The API server said no; the message is its own."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(ClusterError):
    """The cluster as a whole cannot be used: no answer, or our credentials are not accepted."""


class Kubernetes:
    def __init__(self, server: str, ca: str, token: str) -> None:
        # Imported late: it takes half a second, and most processes never talk to a cluster.
        from kubernetes.client import Configuration, rest

        self.server = server.rstrip("/")
        self.heard: dict[Kind, float] = {}  # when a watch of each kind last showed life
        self.news = 0  # rises with every event and every page
        self._authorization = f"Bearer {token}"
        # The client's connections without its models, which would take longer than the API server does.
        configuration = Configuration(
            host=self.server, ca_cert_data=ca, retries=False, connection_pool_maxsize=32, no_proxy=""
        )
        self._pool = rest.RESTClientObject(configuration).pool_manager.connection_from_url(self.server)
        self._base = urlsplit(self.server).path

    @contextlib.contextmanager
    def _open(
        self, method: str, path: str, query: dict[str, Any], body: Any = None, content_type: str = "application/json"
    ) -> Iterator[Any]:
        headers = {"Authorization": self._authorization, "Content-Type": content_type, "User-Agent": FIELD_MANAGER}
        if shape := query.pop("as", None):
            headers["Accept"] = f"application/json;as={shape};g=meta.k8s.io;v=v1"
        url = self._base + path + (f"?{urlencode(query)}" if query else "")
        timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=WATCH_SECONDS + 5 if "watch" in query else READ_SECONDS)
        text = None if body is None else orjson.dumps(body)
        try:
            response = self._pool.urlopen(
                method, url, text, headers, redirect=False, timeout=timeout, preload_content=False
            )
            if response.status >= 300:
                raise _error(response.status, response.data)
            yield response
        except (urllib3.exceptions.HTTPError, OSError, orjson.JSONDecodeError) as error:
            raise Unreachable(f"{self.server} did not answer as an API server: {error}") from error

    def call(
        self, method: str, path: str, body: Any = None, content_type: str = "application/json", **query: Any
    ) -> Object:
        with self._open(method, path, query, body, content_type) as response:
            return orjson.loads(response.data)

    def get(self, kind: Kind, name: str, namespace: str = "") -> Object | None:
        with ignoring(404):
            return self.call("GET", kind.path(namespace, name))
        return None

    def create(self, kind: Kind, body: Object, **query: Any) -> Object:
        return self.call("POST", kind.path(body["metadata"].get("namespace", "")), body, **query)

    def apply(self, kind: Kind, body: Object, **preconditions: str) -> Object:
        """Server-side apply, taking over any field that we state. `uid` or `resourceVersion` make it conditional."""
        metadata = body["metadata"] | preconditions
        path = kind.path(metadata.get("namespace", ""), metadata["name"])
        body = body | {"metadata": metadata}
        return self.call("PATCH", path, body, "application/apply-patch+yaml", fieldManager=FIELD_MANAGER, force="true")

    def patch(self, kind: Kind, name: str, namespace: str, patch: Object, subresource: str = "") -> Object:
        path = kind.path(namespace, name) + (f"/{subresource}" if subresource else "")
        return self.call("PATCH", path, patch, "application/merge-patch+json")

    def warnings(self, kind: Kind, name: str, patch: Object) -> list[str]:
        """What the API server would warn of, were this merge patch made. It is only a dry run."""
        with self._open(
            "PATCH", kind.path(name=name), {"dryRun": "All"}, patch, "application/merge-patch+json"
        ) as reply:
            reply.drain_conn()
            return [text.partition(' "')[2][:-1].replace('\\"', '"') for text in reply.headers.getlist("Warning")]

    def delete(self, kind: Kind, name: str, namespace: str = "", *, uid: str = "", **options: Any) -> None:
        with ignoring(404):
            self.call("DELETE", kind.path(namespace, name), options | ({"preconditions": {"uid": uid}} if uid else {}))

    def pages(self, kind: Kind, namespace: str = "", **selectors: str) -> Iterator[tuple[list[Object], str]]:
        """One consistent list, a page at a time, each with the version to watch from."""
        query: dict[str, Any] = {"limit": PAGE, "as": kind.metadata_only and "PartialObjectMetadataList", **selectors}
        fetch = partial(self.call, "GET", kind.path(namespace), **query)
        page = fetch()
        with ThreadPoolExecutor(1) as ahead:  # the server writes the next page while the caller reads this one
            while True:
                token, items = page["metadata"].get("continue"), page["items"] or []
                following = ahead.submit(fetch, **{"continue": token}) if token else None
                for item in items:
                    item["kind"] = kind.name
                self.news += 1
                yield items, page["metadata"]["resourceVersion"]
                if not following:
                    return
                page = following.result()

    def all(self, kind: Kind, namespace: str = "", **selectors: str) -> list[Object]:
        return [item for items, _ in self.pages(kind, namespace, **selectors) for item in items]

    def watch(self, kind: Kind, version: str, stop: threading.Event, **selectors: str) -> Iterator[tuple[str, Object]]:
        """Events after `version`, until `stop` is set. Status 410 means that the caller must list again."""
        shape = kind.metadata_only and "PartialObjectMetadata"
        while not stop.is_set():
            query = {"watch": 1, "allowWatchBookmarks": "true", "timeoutSeconds": WATCH_SECONDS, **selectors}
            with (
                self._open("GET", kind.path(), query | {"resourceVersion": version, "as": shape}) as response,
                contextlib.closing(response),
            ):
                self.heard[kind] = time.time()
                for line in response:
                    if stop.is_set():
                        return
                    event = orjson.loads(line)
                    found = event["object"]
                    if event["type"] == "ERROR":
                        raise ClusterError(found.get("message", ""), found.get("code", 0))
                    version, self.heard[kind] = found["metadata"]["resourceVersion"], time.time()
                    if event["type"] != "BOOKMARK":
                        self.news += 1
                        yield event["type"], found

    def may(self, right: dict[str, str]) -> bool:
        """Whether our account has it. `right` has a verb, a group, a resource and whatever narrows them."""
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        return self.call("POST", path, {"spec": {"resourceAttributes": right}})["status"]["allowed"]

    def discover(self, resource: str) -> Kind:
        """The kind behind a quota's name for it, such as `jobs.batch`."""
        plural, _, group = resource.partition(".")
        versions = [v["groupVersion"] for v in self.call("GET", f"/apis/{group}")["versions"]] if group else ["v1"]
        for version in versions:
            for served in self.call("GET", f"/apis/{version}" if group else "/api/v1")["resources"]:
                if served["name"] == plural and served["namespaced"]:
                    return Kind(version, served["kind"], plural, metadata_only=True)
        raise ClusterError(f"the cluster has no namespaced resource called {resource}", 404)


@lru_cache(maxsize=256)
def connect(server: str, ca: str, token: str) -> Kubernetes:
    """One pool of connections for each set of credentials."""
    return Kubernetes(server, ca, token)


@contextlib.contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        if error.status not in statuses:
            raise


def _error(status: int, body: bytes) -> ClusterError:
    try:
        message = orjson.loads(body)["message"]
    except (ValueError, KeyError, TypeError):
        message = f"the server answered with status {status}"
    if status == 401:
        return Unreachable("The cluster does not accept Tenure's token.", status)
    return (Unreachable if status in (429, 502, 503) else ClusterError)(message, status)
