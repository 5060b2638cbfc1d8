"""The doctor, rotations and the move to PostgreSQL, on a running installation."""

import base64
import contextlib
import json
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import urllib3
from cryptography.fernet import Fernet
from redis import Redis

from portal.local import stores
from portal.local.processes import LOOPBACK, SOURCE, listening
from portal.local.site import eventually
from tenants.clusters import adapter, certificates, install, labels
from tests.cluster.objects import CLUSTER_ROLE, SECRET, named, pod, remove

WITH_A_DATABASE = ("web", "worker", "observer")


def tenure(site, *arguments, **environment):
    command, environment = [sys.executable, "-m", "portal", *arguments], site.demo.services.environment | environment
    done = subprocess.run(command, env=environment, cwd=SOURCE, capture_output=True, text=True, timeout=90)
    return done.returncode, done.stdout + done.stderr


def restart(site, *names, **environment):
    site.processes.stop(*(name for name in names if name in site.processes.running))
    site.demo.services.environment.update(environment)
    for name in names:
        site.processes.start_again(name)
    site.processes.wait_for("the dashboard", lambda: listening(site.demo.port))


@contextlib.contextmanager
def no_outage(site):
    """Throughout, a tenant's pod that fits is admitted and one that does not is refused on its merits."""
    namespace, done = site.namespace(site.tenant(cpu=1)), threading.Event()

    def keep_asking():
        answers = []
        while not done.wait(0.02):
            answers.append([site.refusal(pod(namespace, "try", cpu), dryRun="All") for cpu in ("1", "2")])
        return answers

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            yield
        finally:
            done.set()
    assert len(answers := asking.result()) > 5
    assert [each for each in answers if each[0] or "2 requested, but" not in each[1]] == []


def works_from_end_to_end(site):
    """It takes web and a worker to make the namespace, admission to count the pod, and the observer to release it."""
    group = site.tenant(cpu=1)
    body = pod(site.namespace(group), "work", "1")
    site.admin.create(adapter.POD, body)
    with Redis.from_url(site.demo.details["redis_url"]) as redis:
        eventually(lambda: not redis.exists("tenure:{demo}:reserved:pods"))
    assert site.used(group) == "1"
    remove(site, body)
    eventually(lambda: site.used(group) == "0")


def test_the_doctor_passes_a_sound_installation_and_finds_a_false_count(site):
    group = site.tenant(cpu=4)
    namespace = site.namespace(group)
    site.admin.create(adapter.POD, pod(namespace, "work", "1"))
    eventually(lambda: site.call("GET", "health/")["worker"]["alive"])
    status, said = tenure(site, "doctor")
    assert (status, said.count("\n  ok ")) == (0, 10), said

    with Redis.from_url(site.demo.details["redis_url"]) as redis:
        redis.hincrby(f"tenure:{{demo}}:in:{namespace}", "cpu", 2000)
        status, said = tenure(site, "doctor", "demo")
        redis.hincrby(f"tenure:{{demo}}:in:{namespace}", "cpu", -2000)
    assert status == 1
    assert f"namespace {namespace} has 2 too much of cpu" in said and f"tenant {group} has 2 too little" in said


def test_an_observer_whose_watches_fail_is_unhealthy_and_the_doctor_says_why(site, without):
    rules, port = site.admin.get(CLUSTER_ROLE, "tenure-counter-base")["rules"], site.demo.ports("probes")
    without_watch = [rule | {"verbs": ["get", "list"]} for rule in rules]
    site.admin.patch(CLUSTER_ROLE, "tenure-counter-base", "", {"rules": without_watch})
    eventually(lambda: "watch" not in str(site.admin.get(CLUSTER_ROLE, "tenure-counter")["rules"]))
    site.processes.stop("observer")
    with Redis.from_url(site.demo.details["redis_url"]) as redis:
        redis.hdel("tenure:heartbeats", "observer:demo")
    site.demo.services.start("observer", "observer", "--health-port", port)
    eventually(lambda: "Cannot follow pods" in (site.processes.logs / "observer.log").read_text())

    def readiness():
        return urllib3.request("GET", f"http://{LOOPBACK}:{port}/readyz")

    with without("admission"):
        status, said = tenure(site, "doctor")
    assert (readiness().status, readiness().json()) == (503, {"trouble": "The watches of demo are silent."})
    assert not site.call("GET", "health/")["clusters"][0]["healthy"]
    assert status == 1
    assert "may not watch pods" in said and "tenure manifest" in said and "No observer is watching" in said
    assert "/probe/demo/SECRET" in said and "that the API server can reach https://" in said

    site.demo.cluster.install_tenure()
    eventually(lambda: readiness().status == 200)
    works_from_end_to_end(site)


def test_the_authority_and_the_served_certificate_are_replaced_with_no_outage(site):
    def trusted():
        hook = site.admin.get(adapter.VALIDATING_WEBHOOKS, "tenure")["webhooks"][0]
        return certificates.parsed(base64.b64decode(hook["clientConfig"]["caBundle"]).decode())

    def step():
        return tenure(site, "authority", "next", "--settle=0")[0] == 0

    [old] = trusted()
    with no_outage(site):
        assert step()
        eventually(lambda: len(trusted()) == 2)
        for _ in range(2):
            eventually(step, pause=3)
        [new] = eventually(lambda: len(now := trusted()) == 1 and now)
        works_from_end_to_end(site)
    assert new != old
    only_new = ssl.create_default_context(cadata=certificates.as_pem(new))
    with socket.create_connection((LOOPBACK, site.demo.ports("admission"))) as plain:
        only_new.wrap_socket(plain, server_hostname=LOOPBACK).close()


def test_a_clusters_token_is_replaced_with_no_outage(site):
    second = named("tenure-token-2", labels.SYSTEM_NAMESPACE, type="kubernetes.io/service-account-token")
    second["metadata"]["annotations"] = {"kubernetes.io/service-account.name": "tenure"}
    cluster = site.demo.cluster
    old = adapter.connect(cluster.server, cluster.ca, cluster.install_tenure())
    with no_outage(site):
        site.admin.create(SECRET, second)
        data = eventually(lambda: site.admin.get(SECRET, "tenure-token-2", labels.SYSTEM_NAMESPACE).get("data"))
        site.call("PATCH", "clusters/demo/", {"token": base64.b64decode(data["token"]).decode()})
        site.admin.delete(SECRET, install.TOKEN_SECRET, labels.SYSTEM_NAMESPACE)
        eventually(lambda: "does not accept" in site.refusal(named("x", "default"), api=old, dryRun="All"))
        works_from_end_to_end(site)


def test_the_encryption_key_is_replaced_with_no_outage(site):
    old, new = (site.demo.directory / "encryption-key").read_text(), Fernet.generate_key().decode()
    with no_outage(site):
        restart(site, *WITH_A_DATABASE, TENURE_ENCRYPTION_KEYS=f"{old},{new}")
        # As in the midst of the second roll-out: the services have yet to put the new key first.
        status, said = tenure(site, "reseal", TENURE_ENCRYPTION_KEYS=f"{new},{old}")
        assert (status, "Resealed 0" in said) == (0, False)
        works_from_end_to_end(site)
        restart(site, *WITH_A_DATABASE, TENURE_ENCRYPTION_KEYS=new)
        works_from_end_to_end(site)


def test_an_installation_moves_to_postgresql_while_admission_goes_on(site, tmp_path):
    group = site.tenant(cpu=2)
    site.admin.create(adapter.POD, pod(site.namespace(group), "work", "1"))
    site.person(group, "member")

    def seen():
        return [site.call("GET", path) for path in ("tenants/", "memberships/", "namespaces/")]

    with stores.postgresql() as url, no_outage(site):
        before = seen()
        site.processes.stop(*WITH_A_DATABASE)
        assert tenure(site, "backup", tmp_path / "backup")[0] == 0
        status, said = tenure(site, "restore", tmp_path / "backup", DATABASE_URL=url)
        assert status == 0, said
        for file in site.demo.directory.glob("tenure.sqlite3*"):
            file.unlink()
        restart(site, *WITH_A_DATABASE, DATABASE_URL=url)

        assert seen() == before
        assert site.used(group) == "1"
        works_from_end_to_end(site)
        status, said = tenure(site, "doctor")
        assert status == 0, said
        site.processes.stop(*WITH_A_DATABASE)


def test_every_service_has_logged_json_and_no_secret(site):
    url = site.admin.get(adapter.VALIDATING_WEBHOOKS, "tenure")["webhooks"][0]["clientConfig"]["url"]
    password = (site.demo.directory / "redis-password").read_text()
    secrets = [url.rpartition("/")[2], site.demo.details["token"], password, "eyJ"]
    logs = [(site.processes.logs / f"{name}.log").read_text() for name in (*WITH_A_DATABASE, "admission", "beat")]
    lines = [line for text in logs for line in text.splitlines() if line and "Warm shutdown" not in line]
    assert [line for line in lines if not line.startswith("{") or any(secret in line for secret in secrets)] == []
    assert {"tenants.sync.observer.service", "portal.admission.upkeep"} <= {
        json.loads(each)["logger"] for each in lines
    }
