"""A running YuniKorn: the one key of its ConfigMap that is ours to write, and its REST API."""

import base64
import gzip
import io
import zlib
from typing import Any

import orjson
import urllib3

from tenants.clusters.adapter import Kind, Kubernetes
from tenants.clusters.labels import Object
from tenants.org.errors import BadInput, RuleBroken, Unavailable
from tenants.schedulers.yunikorn.queues import BUILT_IN, LARGEST_DOCUMENT

CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
CONFIGS, DEFAULTS = "yunikorn-configs", "yunikorn-defaults"
# A ConfigMap holds 1 MiB, which the site's other keys share.
LARGEST_PLAIN = 256 * 2**10


def unpacked(encoded: str, most: int = LARGEST_DOCUMENT) -> str:
    """A document from a ConfigMap's `binaryData`."""
    try:
        text = gzip.GzipFile(fileobj=io.BytesIO(base64.b64decode(encoded))).read(most + 1)
        if len(text) > most:
            raise BadInput(f"The compressed document holds more than {most // 2**20} MiB, which is the limit.")
        return text.decode()
    except (ValueError, OSError, EOFError, zlib.error):
        raise BadInput("The compressed document is not UTF-8 text in gzip and base64.") from None


class Configuration:
    """YuniKorn's ConfigMaps, as read just now. Raises RuleBroken if there are none."""

    def __init__(self, api: Kubernetes, namespace: str, policy_group: str) -> None:
        self.api, self.namespace, self.key = api, namespace, f"{policy_group}.yaml"
        self._map, defaults = (api.get(CONFIG_MAP, name, namespace) for name in (CONFIGS, DEFAULTS))
        if not (self._map or defaults):
            missing = f"YuniKorn is not installed: the namespace {namespace} has neither {DEFAULTS} nor {CONFIGS}."
            raise RuleBroken(missing, field="scheduler")
        self.own = self._document(self._map)
        self.in_force = next(text for text in (self.own, self._document(defaults), BUILT_IN) if text.strip())

    def _document(self, found: Object | None) -> str:
        if packed := (found or {}).get("binaryData", {}).get(f"{self.key}.gz"):
            return unpacked(packed)
        return (found or {}).get("data", {}).get(self.key, "")

    def write(self, text: str) -> None:
        """Fails with status 409 if anyone has changed the map since it was read. Empty text removes the key."""
        if self._map is None:
            empty = {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": CONFIGS, "namespace": self.namespace},
            }
            self._map = self.api.apply(CONFIG_MAP, empty, resourceVersion="1")
        is_large = len(text) > LARGEST_PLAIN
        packed = base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode() if is_large else None
        patch = {
            "metadata": {"resourceVersion": self._map["metadata"]["resourceVersion"]},
            "data": {self.key: text if text and not is_large else None},
            # YuniKorn prefers the compressed key, so a stale one would hide the plain one.
            "binaryData": {f"{self.key}.gz": packed},
        }
        self._map, self.own = self.api.patch(CONFIG_MAP, CONFIGS, self.namespace, patch), text


class Rest:
    """Raises Unavailable unless YuniKorn answers. What else may be at the address is never quoted."""

    def __init__(self, url: str) -> None:
        self.url = url

    def _ask(self, method: str, path: str, field: str, body: str | None = None) -> dict[str, Any]:
        try:
            with urllib3.request(
                method,
                f"{self.url}/ws/v1/{path}",
                body=body and body.encode(),
                headers={"Accept": "application/json"},
                timeout=urllib3.Timeout(connect=3, read=10),
                retries=False,
                redirect=False,
                preload_content=False,
            ) as response:
                answer = orjson.loads(response.read(4 * LARGEST_DOCUMENT))
        except (urllib3.exceptions.HTTPError, orjson.JSONDecodeError):
            answer = None
        if not isinstance(answer, dict) or field not in answer:
            raise Unavailable(f"Nothing at {self.url} answers as YuniKorn's REST API.")
        return answer

    def objection(self, text: str) -> str:
        answer = self._ask("POST", "validate-conf", "allowed", text)
        return "" if answer["allowed"] else str(answer.get("reason") or "It gave no reason.")[:1000]

    def checksum(self) -> str:
        """Of the document that it has loaded."""
        return str(self._ask("GET", "config", "Checksum")["Checksum"])
