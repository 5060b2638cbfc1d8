"""The admission service alone: decisions a second over TLS, on one core, at both standard sizes."""

import asyncio
import os
import random
import ssl
import statistics
import time
from collections import defaultdict

import orjson
import psutil
import uvloop

from benchmarks.rig import bodies, figures, stack
from portal.local.processes import LOOPBACK, free_port, listening
from portal.local.services import Services

CLIENTS, COUNT, ROUNDS = 64, 10_000, 5


async def drive(port: int, context: ssl.SSLContext, requests: list[bytes]) -> float:
    """Bare streams: an HTTP client library would take more of the two cores than the service does."""
    connections = [await asyncio.open_connection(LOOPBACK, port, ssl=context) for _ in range(CLIENTS)]

    async def client(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while requests:
            writer.write(requests.pop())
            if b'"allowed":true' not in (answer := await reader.readuntil(b"}}")):
                raise RuntimeError(answer.decode())
        writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(client(*connection) for connection in connections))
    return time.perf_counter() - started


def run() -> None:
    chance, port = random.Random(1), free_port()
    with stack.in_process() as processes:
        from django.conf import settings

        from benchmarks.rig import organisation
        from tenants.clusters import certificates
        from tenants.clusters.encryption import unseal

        Services(processes, {}).start("admission", "admission", "--port", port)
        # Each size is a cluster with a ledger of its own, so that the two can take turns.
        sizes = {}
        for size in organisation.SIZES:
            cluster = organisation.plant(size)
            sizes[size] = cluster.name, unseal(cluster.sealed_secret), [row.name for row in cluster.namespaces.all()]
        processes.wait_for("admission", lambda: listening(port))
        context = ssl.create_default_context(cadata=certificates.authority(settings.TENURE_TLS_DIR))
        top = psutil.Process(processes.running["admission"].pid)
        service, store = [top, *top.children(True)], psutil.Process(processes.running["redis"].pid)
        core, *others = sorted(os.sched_getaffinity(0))
        for thread in (thread for process in service for thread in process.threads()):
            os.sched_setaffinity(thread.id, {core})
        for pid in (0, store.pid):
            os.sched_setaffinity(pid, others or {core})

        def spent() -> tuple[float, float]:
            return sum(sum(p.cpu_times()[:2]) for p in service), sum(store.cpu_times()[:2])

        results = defaultdict(list)
        for turn in range(ROUNDS):
            for size in chance.sample(list(sizes), len(sizes)):
                name, secret, namespaces = sizes[size]
                head = f"POST /enforce/{name}/{secret} HTTP/1.1\r\nhost: tenure\r\ncontent-length: %d\r\n\r\n".encode()
                reviews = [bodies.review(bodies.pod(chance.choice(namespaces), turn * COUNT + n)) for n in range(COUNT)]
                requests = [head % len(body) + body for body in map(orjson.dumps, reviews)]
                before, seconds = spent(), uvloop.run(drive(port, context, requests))
                costs = [(now - then) / COUNT * 1e6 for now, then in zip(spent(), before, strict=True)]
                results[size].append((COUNT / seconds, *costs))
    figures.show(
        f"{CLIENTS} connections, reviews of {len(orjson.dumps(reviews[0])):,} bytes; medians of {ROUNDS} rounds",
        ["Size", "Decisions/s", "Admission, µs each", "Redis, µs each"],
        [
            [size, *(f"{statistics.median(column):,.0f}" for column in zip(*rows, strict=True))]
            for size, rows in results.items()
        ],
    )
