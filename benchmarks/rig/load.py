"""Creating many objects through an API server at once, with as little of the processor as possible."""

import asyncio
import ssl
import time
from collections.abc import Sequence

import aiohttp
import orjson
import uvloop

from portal.local.control_plane import ControlPlane
from tenants.clusters import adapter
from tenants.clusters.labels import Object


def create_pods(cluster: ControlPlane, pods: Sequence[Object], clients: int) -> tuple[float, list[float]]:
    """Gives pods a second, and each create's seconds. Every one must be admitted."""
    work = [(cluster.server + adapter.POD.path(pod["metadata"]["namespace"]), orjson.dumps(pod)) for pod in pods]
    headers = {"Authorization": f"Bearer {cluster.token}", "Content-Type": "application/json"}
    times: list[float] = []

    async def client(session: aiohttp.ClientSession) -> None:
        while work:
            url, body = work.pop()
            started = time.perf_counter()
            async with session.post(url, data=body) as response:
                answer = await response.read()
            times.append(time.perf_counter() - started)
            if response.status != 201:
                raise RuntimeError(answer.decode())

    async def connect(session: aiohttp.ClientSession) -> None:
        async with session.get(f"{cluster.server}/version") as response:
            await response.read()

    async def run() -> float:
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=cluster.ca), limit=clients)
        async with aiohttp.ClientSession(connector=connector, headers=headers) as session:
            await asyncio.gather(*(connect(session) for _ in range(clients)))
            started = time.perf_counter()
            await asyncio.gather(*(client(session) for _ in range(clients)))
            return len(pods) / (time.perf_counter() - started)

    return uvloop.run(run()), times
