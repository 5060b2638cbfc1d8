"""A call from an API server, and the answers that a handler can give."""

import base64
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import orjson

from tenants.quota.ledger.gate import Gate

Object = dict[str, Any]
_REASONS = {403: "Forbidden", 429: "TooManyRequests", 503: "ServiceUnavailable"}


class Call(NamedTuple):
    request: Object  # of the AdmissionReview
    question: str
    cluster: str
    secret: str  # unchecked: a handler that reads the ledger has its script check it
    detail: str = ""  # whatever the webhook's URL has after the secret


Handler = Callable[[Gate, Call], Awaitable[Object]]


def denied(message: str, code: int = 403, **status: object) -> Object:
    return {"allowed": False, "status": {"code": code, "reason": _REASONS[code], "message": message, **status}}


def patched(operations: list[Object]) -> Object:
    """Allowed, with these JSON Patch operations."""
    patch = {"patchType": "JSONPatch", "patch": base64.b64encode(orjson.dumps(operations)).decode()}
    return {"allowed": True} | (patch if operations else {})
