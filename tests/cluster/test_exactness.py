"""Races against one limit that many namespaces share."""

import contextlib
import signal
import threading

import pytest

from portal.local.processes import free_port, listening
from portal.local.site import eventually
from tenants.clusters import adapter
from tests.cluster.objects import admitted, pod, remove
from tests.cluster.relay import Relay


@pytest.fixture(scope="module", params=["one replica", "two replicas"])
def replicas(request, site):
    if request.param == "one replica":
        yield
        return
    ports = [free_port(), free_port()]
    site.processes.stop("admission")
    # Over HTTP/2 the API server would send everything down one connection, and so to one replica.
    site.demo.services.environment["GRANIAN_HTTP"] = "1"
    for port in ports:
        site.demo.services.start(f"admission-{port}", "admission", "--port", port)
    site.processes.wait_for("the replicas", lambda: all(map(listening, ports)))
    with Relay(ports, site.demo.ports("admission")) as balancer:
        yield
        assert min(balancer.connections[port] for port in ports) > 1
    site.processes.stop(*(f"admission-{port}" for port in ports))
    site.processes.start_again("admission")
    site.processes.wait_for("admission", lambda: listening(site.demo.ports("admission")))


@contextlib.contextmanager
def observer_paused(site):
    site.processes.signal("observer", signal.SIGSTOP)
    try:
        yield
    finally:
        site.processes.signal("observer", signal.SIGCONT)


def test_five_cpus_admit_exactly_fifty_pods_of_a_tenth_every_time(site, replicas):
    group = site.tenant(site.tenant(site.tenant(cpu=100), cpu=20), cpu=5)
    namespaces = [site.namespace(group) for _ in range(10)]
    for attempt in range(3):
        pods = admitted(site, [pod(namespaces[n % 10], f"p-{attempt}-{n}") for n in range(400)], clients=64)
        assert len(pods) == 50
        assert sum(len(site.admin.all(adapter.POD, name)) for name in namespaces) == 50
        assert site.used(group) == "5"

        remove(site, pods.pop())
        pods.append(one_more := pod(namespaces[0], f"one-more-{attempt}"))
        eventually(lambda: not site.refusal(one_more))
        assert site.refusal(pod(namespaces[1], "and-another"))

        for body in pods:
            remove(site, body)
        eventually(lambda: site.used(group) == "0")


@pytest.mark.parametrize("children", [0, 2])
def test_the_last_place_goes_to_exactly_one_with_the_observer_paused(site, replicas, children):
    limited = site.tenant(pods=10)
    owners = [site.tenant(limited) for _ in range(children)] or [limited]
    namespaces = [site.namespace(owners[n % len(owners)]) for n in range(3)]
    assert len(admitted(site, [pod(namespaces[n % 3], f"old-{n}") for n in range(9)], clients=1)) == 9
    with observer_paused(site):
        assert len(admitted(site, [pod(namespaces[n % 3], f"new-{n}") for n in range(30)], clients=30)) == 1


def test_edits_to_the_quota_refuse_nobody_who_fits(site):
    parent = site.tenant(cpu=1000)
    group = site.tenant(parent, cpu=100)
    namespaces, done = [site.namespace(group) for _ in range(5)], threading.Event()
    statuses = []

    def edit():
        while not done.is_set():
            quota = {"cpu": {"limit": 100 + len(statuses) % 7}}
            statuses.append(site.send("PATCH", f"tenants/{group}/quota/demo/", quota)[0])

    editor = threading.Thread(target=edit)
    editor.start()
    try:
        assert len(admitted(site, [pod(namespaces[n % 5], f"p-{n}") for n in range(500)], clients=50)) == 500
    finally:
        done.set()
        editor.join()
    assert set(statuses) == {200}
    assert site.used(parent) == "50"
