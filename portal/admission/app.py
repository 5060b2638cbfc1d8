"""The ASGI application. Paths are `/QUESTION/CLUSTER/SECRET`, so neither they nor bodies are ever logged."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import Any

import orjson
from redis import RedisError

from portal.admission import extender, placement, queues, quota
from portal.admission.calls import Call, Handler
from tenants.quota.ledger.gate import Gate

log = logging.getLogger(__name__)
# An API server stores objects of up to 3 MiB, and the review of an update holds two.
LARGEST_BODY = 8 * 1024 * 1024
HANDLERS: dict[str, Handler] = quota.HANDLERS | placement.HANDLERS | queues.HANDLERS

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


class Admission:
    def __init__(self, redis_url: str) -> None:
        self.gate = Gate(redis_url)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._live(receive, send)
        status, answer = await self._answer(scope, receive)
        body = orjson.dumps(answer)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    async def _answer(self, scope: Message, receive: Receive) -> tuple[int, Any]:
        if scope["path"] == "/healthz":
            return 200, {}
        _, question, *address = scope["path"].split("/")
        if scope["method"] != "POST" or not (question in HANDLERS or question == "extender") or len(address) < 2:
            return 404, {"message": "There is nothing here."}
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
        announcing = asyncio.create_task(self._announce())
        await send({"type": "lifespan.startup.complete"})
        await receive()
        announcing.cancel()
        await self.gate.close()
        await send({"type": "lifespan.shutdown.complete"})

    async def _announce(self) -> None:
        """Say that admission may have been down, so that workers replace the secrets that errors showed meanwhile."""
        while True:
            with contextlib.suppress(RedisError, TimeoutError):
                return await self.gate.note_start()
            await asyncio.sleep(1)
