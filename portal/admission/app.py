"""The ASGI application. Paths are `/QUESTION/CLUSTER/SECRET`, so neither they nor bodies are ever logged."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable
from typing import Any

import orjson

from portal.admission import extender, placement, queues, quota
from portal.admission.calls import Call, Handler
from portal.admission.upkeep import Certificate, Upkeep
from tenants.quota.ledger.gate import Gate

log = logging.getLogger(__name__)
# An API server stores objects of up to 3 MiB, and the review of an update holds two.
LARGEST_BODY = 8 * 1024 * 1024
HANDLERS: dict[str, Handler] = quota.HANDLERS | placement.HANDLERS | queues.HANDLERS
_NOTHING_HERE = 404, {"message": "There is nothing here."}

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


def _outcome(status: int, answer: Any) -> tuple[str, str]:
    """The kind of call and how it ended, for the metrics."""
    if status != 200:
        return "other", "invalid"
    if "response" not in answer:
        return "other", "allowed"
    if answer["response"]["allowed"]:
        return "review", "allowed"
    return "review", "unavailable" if answer["response"]["status"]["code"] == 503 else "refused"


class Admission:
    def __init__(self, redis_url: str, certificate: Certificate) -> None:
        self.gate, self.upkeep = Gate(redis_url), Upkeep(redis_url, certificate)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._live(receive, send)
        if scope["method"] == "POST":
            started = time.perf_counter()
            status, answer = await self._answer(scope["path"], receive)
            self.upkeep.tally.add(*_outcome(status, answer), time.perf_counter() - started)
        else:
            status, answer = self._probed(scope["path"])
        body = orjson.dumps(answer)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    def _probed(self, path: str) -> tuple[int, Any]:
        if path == "/readyz":
            # Replicas lose Redis together. Taken out of service, they would refuse what needs no ledger too, and the
            # API server's error would show the cluster's secret. So only one that never had it is held back.
            return 200 if self.upkeep.had_redis else 503, {"redis": self.upkeep.has_redis}
        return (200, {}) if path == "/healthz" else _NOTHING_HERE

    async def _answer(self, path: str, receive: Receive) -> tuple[int, Any]:
        _, question, *address = path.split("/")
        if not (question in HANDLERS or question == "extender") or len(address) < 2:
            return _NOTHING_HERE
        body, more = b"", True
        while more:
            chunk = await receive()
            body, more = body + chunk.get("body", b""), chunk.get("more_body", False)
            if len(body) > LARGEST_BODY:
                return 413, {"message": f"A review can have {LARGEST_BODY} bytes at most."}
        try:
            if question == "extender":  # kube-scheduler's call, which is no review
                return await extender.prioritize(self.gate, address[0], address[1], orjson.loads(body))
            request = orjson.loads(body)["request"]
            response = await HANDLERS[question](self.gate, Call(request, question, *address[:3]))
            response["uid"] = request["uid"]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            log.warning("A request was not an AdmissionReview: %s", type(error).__name__)
            return 400, {"message": "This is not an AdmissionReview."}
        return 200, {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        keeping_up = asyncio.create_task(self.upkeep.run())
        await send({"type": "lifespan.startup.complete"})
        await receive()
        keeping_up.cancel()
        await self.upkeep.leave()
        await self.gate.close()
        await send({"type": "lifespan.shutdown.complete"})


def application() -> Admission:
    return Admission(os.environ["REDIS_URL"], Certificate(*orjson.loads(os.environ["TENURE_ADMISSION_SERVER"])))
