"""Admission's readiness, counts and certificate."""

import asyncio
import os
import signal
from datetime import timedelta

import orjson
import pytest
import time_machine
from django.conf import settings
from django.utils import timezone

from portal.admission.app import Admission
from portal.admission.upkeep import Certificate, Upkeep
from portal.local import stores
from portal.local.processes import LOOPBACK, Processes, free_port
from tenants.clusters import certificates
from tenants.clusters.encryption import unseal
from tenants.org.errors import RuleBroken
from tenants.quota.ledger.connection import redis
from tenants.sync import authority, health, tallies
from tests.cast import pod


@pytest.fixture
def certificate(tmp_path):
    return lambda: Certificate(
        os.getpid(), tmp_path, LOOPBACK, certificates.keep_served(tmp_path, LOOPBACK, tmp_path / "pem")
    )


@pytest.fixture
def reloads():
    heard = []
    before = signal.signal(signal.SIGHUP, lambda *_: heard.append(True))
    yield heard
    signal.signal(signal.SIGHUP, before)


async def ask(app, path, body=None):
    sent = []

    async def receive():
        return {"body": orjson.dumps(body)}

    async def send(message):
        sent.append(message)

    await app({"type": "http", "method": "POST" if body else "GET", "path": path}, receive, send)
    return sent[0]["status"], orjson.loads(sent[1]["body"])


def test_it_is_ready_once_it_has_had_redis_and_stays_so_when_redis_goes(tmp_path, certificate):
    async def story(processes):
        app, seen = Admission(stores.start_redis(processes, tmp_path, free_port()), certificate()), []
        for step in (processes.kill, processes.start_again, processes.kill):
            step("redis")
            await app.upkeep.report()
            while step == processes.start_again and (await ask(app, "/readyz"))[0] != 200:
                await app.upkeep.report()
            seen.append(await ask(app, "/readyz"))
        return seen

    with Processes(tmp_path / "logs") as processes:
        seen = asyncio.run(asyncio.wait_for(story(processes), 30))
    assert seen == [(503, {"redis": False}), (200, {"redis": True}), (200, {"redis": False})]


def test_replicas_answers_add_up_by_outcome(campus, certificate):
    campus.quota(campus.vision, 2)
    campus.sync()
    path = f"/enforce/main/{unseal(campus.cluster.sealed_secret)}"

    async def replica(name):
        app = Admission(settings.REDIS_URL, certificate())
        for cpu in ("1", "5"):
            request = {"uid": "1", "operation": "CREATE", "resource": {"group": "", "resource": "pods"}}
            await ask(
                app, path, {"request": request | {"namespace": "vision", "object": pod("vision", name + cpu, cpu)}}
            )
        await ask(app, path, ["no review"])
        await app.upkeep.report()
        await app.upkeep.report()

    for name in ("one", "two"):
        asyncio.run(replica(name))
    counts = {outcome: sum(row[:-1]) for (_, outcome), row in tallies.totals(redis(), tallies.ADMISSION).items()}
    assert counts == {"allowed": 2, "refused": 2, "invalid": 2}


def test_the_certificate_is_renewed_months_before_it_expires(certificate, reloads):
    first = certificate()
    with time_machine.travel(timezone.now() + timedelta(days=200)):
        first.renew()
    assert reloads == []
    with time_machine.travel(timezone.now() + timedelta(days=250)):
        first.renew()
        first.renew()
    assert reloads == [True]
    assert certificate().expires > first.expires + 249 * 86400


def test_a_new_address_gets_a_new_certificate(tmp_path):
    texts = [
        certificates.keep_served(tmp_path, host, tmp_path / "pem").read_text() for host in ("a.test", "a.test", "::1")
    ]
    assert texts[0] == texts[1] != texts[2]


def test_each_step_of_replacing_the_authority_waits_for_the_one_before(campus, tmp_path, certificate):
    def report():
        asyncio.run(Upkeep(settings.REDIS_URL, certificate()).report())

    def step(settle=0):
        authority.write(tmp_path, authority.advance(authority.read(tmp_path), timezone.now(), settle))

    old = certificate().signer
    step()
    with pytest.raises(RuleBroken, match=r"Wait \d+ s more"):
        step(settle=180)
    with pytest.raises(RuleBroken, match="main cannot be asked"):
        step()
    report()
    assert [server.signer for server in health.admission_processes()] == [old]

    added = authority.read(tmp_path)
    authority.write(tmp_path, {"ca.crt": added["ca.crt"], "ca.key": added["next.key"]})
    with pytest.raises(RuleBroken, match="still serves a certificate from the old"):
        step()
    redis().delete(tallies.SERVERS)
    with pytest.raises(RuleBroken, match="No admission process"):
        step()
    report()
    step()
    [trusted] = certificates.parsed(certificates.authority(tmp_path))
    assert certificates.signer_id(trusted) == certificate().signer != old
