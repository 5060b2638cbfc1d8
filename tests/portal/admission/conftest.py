import asyncio
import copy

import orjson
import pytest
from django.conf import settings

from portal.admission.app import Admission
from portal.admission.upkeep import Certificate
from portal.local.processes import LOOPBACK
from tenants.clusters import certificates
from tenants.clusters.encryption import unseal


@pytest.fixture
def post(tmp_path):
    served = certificates.keep_served(tmp_path, LOOPBACK, tmp_path / "pem")
    certificate = Certificate(0, tmp_path, LOOPBACK, served)

    def send_bytes(path, body, redis_url=None):
        async def exchange():
            app, sent = Admission(redis_url or settings.REDIS_URL, certificate), []

            async def receive():
                return {"body": body}

            async def send(message):
                sent.append(message)

            await app({"type": "http", "method": "POST", "path": path}, receive, send)
            await app.gate.close()
            return sent[0]["status"], orjson.loads(sent[1]["body"])

        return asyncio.run(exchange())

    return send_bytes


@pytest.fixture
def review(campus, post):
    """Put an object to admission as an API server would. Gives the response."""

    def ask(found, old=None, question="enforce", secret=None, redis_url=None, resource="pods"):
        request = {
            "uid": "review",
            "resource": {"group": "", "resource": resource},
            "namespace": found["metadata"]["namespace"],
            "operation": "UPDATE" if old else "CREATE",
            "object": {"kind": "Pod"} | copy.deepcopy(found),
            "oldObject": old,
        }
        path = f"/{question}/main/{secret or unseal(campus.cluster.sealed_secret)}"
        status, answer = post(path, orjson.dumps({"request": request}), redis_url)
        assert status == 200
        return answer["response"]

    return ask
