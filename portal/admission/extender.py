"""The kube-scheduler extender: it scores nodes by their measured load, and never rules one out."""

import time
from typing import Any

from redis import RedisError

from tenants.quota import refusals, sizes
from tenants.quota.ledger import layout
from tenants.quota.ledger.gate import Gate
from tenants.quota.resources import PODS

BEST_SCORE = 10  # kube-scheduler's own scale
MOST_NODES = 5000


async def prioritize(gate: Gate, cluster: str, secret: str, arguments: Any) -> tuple[int, Any]:
    """Gives a status and a body. kube-scheduler goes on without these scores after any error."""
    pod, nodes = arguments["Pod"], [str(name) for name in arguments["NodeNames"]]
    if len(nodes) > MOST_NODES:
        return 413, {"message": f"Ask about {MOST_NODES} nodes at most."}
    size = sizes.size_of(PODS, pod, time.time())
    ask = {
        "secret": layout.digest(secret),
        "uid": str(pod["metadata"]["uid"]),
        "size": {resource: size.get(resource, 0) for resource in ("cpu", "memory")},
        "nodes": nodes,
    }
    try:
        answer = await gate.run("weigh", cluster, ask)
    except (RedisError, TimeoutError):
        return 503, {"message": refusals.NO_LEDGER}
    if "loads" not in answer:
        return 403, {"message": refusals.STRANGER}
    scores = (round(BEST_SCORE * (1 - load)) for load in answer["loads"])
    return 200, [{"Host": node, "Score": score} for node, score in zip(nodes, scores, strict=True)]
