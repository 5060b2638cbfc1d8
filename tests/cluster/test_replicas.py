"""With two of each service, losing one fails nothing but what was in flight."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from portal.local.processes import free_port, listening
from portal.local.site import Site, eventually
from tenants.clusters import adapter
from tests.cluster.churn import OUTAGE
from tests.cluster.objects import admitted, pod, remove
from tests.cluster.relay import Relay

POSTGRESQL = True


class Client:
    """Makes one request after another, and retries none. `request` is given each one's number."""

    def __init__(self, through, request):
        self.through, self._request = through, request
        self.begun, self.failures, self.excused = 0, {}, range(0)

    def run(self, stop):
        while not stop.wait(0.05):
            self.begun += 1
            try:
                self._request(self.begun)
            except OUTAGE as error:
                self.failures[self.begun] = str(error)


@contextlib.contextmanager
def load(clients):
    """Gives a wait for each client to finish ten more requests."""
    stop = threading.Event()

    def goes_on():
        for client, run, before in [(client, run, client.begun) for client, run in zip(clients, runs, strict=True)]:
            eventually(lambda: run.result() if run.done() else client.begun > before + 10, 120)  # noqa: B023

    with ThreadPoolExecutor(len(clients)) as pool:
        runs = [pool.submit(client.run, stop) for client in clients]
        try:
            yield goes_on
        finally:
            stop.set()
    for run in runs:
        run.result()


def start_replicas(site, fronts):
    backs = {name: [free_port(), free_port()] for name in fronts}
    site.processes.stop(*fronts)
    for name, ports in backs.items():
        for port in ports:
            site.demo.services.start(f"{name}-{port}", name, "--port", port)
    for name in ("worker", "observer", "beat"):
        site.demo.services.start(f"second-{name}", name)
    site.processes.wait_for("the replicas", lambda: all(map(listening, itertools.chain(*backs.values()))))
    return backs


def kill_the_one_in_use(site, service, balancer, clients):
    """Excuses what its clients had in flight, and the next request of each, which can go down the dead connection."""
    port, before = balancer.in_use, {client: client.begun for client in clients if client.through == service}
    site.processes.kill(f"{service}-{port}")
    eventually(lambda: not listening(port), pause=0.001)
    for client, first in before.items():
        client.excused = range(first, client.begun + 2)


def test_under_load_only_what_is_in_flight_fails_and_limits_stay_exact(site):
    fronts = {"admission": site.demo.ports("admission"), "web": site.demo.port}
    backs = start_replicas(site, fronts)
    with Relay(backs["admission"], fronts["admission"]) as admission, Relay(backs["web"], fronts["web"]) as web:
        full, roomy, office = site.tenant(cpu=1), site.tenant(cpu=100_000), site.tenant(cpu=1)
        tight, wide, own = site.namespace(full), site.namespace(roomy), site.in_state(site.ask_namespace(office))
        site.admin.create(adapter.POD, pod(tight, "filler", "1"))
        site.admin.create(adapter.POD, leaver := pod(own["name"], "leaver", "1"))
        # One that no observer ever saw would stay reserved for a minute after its deletion.
        eventually(lambda: site.call("GET", f"namespaces/{own['id']}/holdings/")["results"][0]["confirmed"])

        def overstep(number):
            refusal = site.refusal(pod(tight, f"beyond-{number}", "1m"))
            assert refusal, "a pod was admitted past the limit"
            if "1 of 1 in use" not in refusal:
                raise RuntimeError(refusal)

        writer, reader = Site(site.demo), Site(site.demo)  # each with a connection of its own
        clients = [
            creator := Client("admission", lambda n: site.admin.create(adapter.POD, pod(wide, f"fits-{n}", "1"))),
            Client("admission", overstep),
            Client("web", lambda n: writer.call("PATCH", f"tenants/{office}/", {"name": f"Office {n}"})),
            Client("web", lambda _: reader.quota(roomy)),
        ]
        with load(clients) as goes_on:
            for service, balancer in (("admission", admission), ("web", web)):
                goes_on()
                kill_the_one_in_use(site, service, balancer, clients)
            for service in ("worker", "observer", "beat"):
                goes_on()
                site.processes.kill(service)
            # It takes the second observer to free the room, and the second worker to raise the limit.
            remove(site, leaver)
            eventually(lambda: site.used(office) == "0", pause=0.2)
            site.set_quota(office, {"cpu": {"limit": 2}})
            goes_on()

        assert [why for each in clients for number, why in each.failures.items() if number not in each.excused] == []
        # A create that failed in flight may have been reserved first.
        running = len(site.admin.all(adapter.POD, wide))
        assert running == creator.begun - len(creator.failures) <= int(site.used(roomy)) <= creator.begun
        name = site.namespace(office)
        assert len(admitted(site, [pod(name, f"burst-{number}") for number in range(30)], clients=10)) == 20
