"""A webhook that says yes to everything: the most that any webhook on this server could reach."""

import orjson

from portal.admission.app import Message, Receive, Send


async def application(scope: Message, receive: Receive, send: Send) -> None:
    body, more = b"", True
    while more:
        chunk = await receive()
        body, more = body + chunk["body"], chunk.get("more_body", False)
    review = orjson.loads(body)
    review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": orjson.dumps(review)})
