"""With two of each service, losing one fails nothing but what was in flight."""

import itertools

from portal.local.processes import free_port, listening
from portal.local.site import eventually
from tests.cluster.objects import pod, remove
from tests.cluster.relay import Relay

POSTGRESQL = True


def test_the_second_of_each_carries_on(site):
    demo, processes = site.demo, site.processes
    fronts = {"admission": demo.ports("admission"), "web": demo.port}
    backs = {name: [free_port(), free_port()] for name in fronts}
    processes.stop(*fronts)
    for name, ports in backs.items():
        for number, port in enumerate(ports):
            demo.services.start(f"{name}-{number}", name, "--port", port)
    for name in ("worker", "observer", "beat"):
        demo.services.start(f"{name}-1", name)
    processes.wait_for("the replicas", lambda: all(map(listening, itertools.chain(*backs.values()))))

    with Relay(backs["admission"], fronts["admission"]) as admission, Relay(backs["web"], fronts["web"]) as web:
        group = site.tenant(cpu=2)
        namespace = site.in_state(site.ask_namespace(group))
        name = namespace["name"]
        assert not site.refusal(pod(name, "before", "1"))
        # One that no observer ever saw would stay reserved for a minute after its deletion.
        eventually(lambda: site.call("GET", f"namespaces/{namespace['id']}/holdings/")["results"][0]["confirmed"])

        for service, balancer in (("admission", admission), ("web", web)):
            busiest = backs[service].index(balancer.connections.most_common(1)[0][0])
            processes.kill(f"{service}-{busiest}")
        for service in ("worker", "observer", "beat"):
            processes.kill(service)

        assert [site.refusal(pod(name, f"after-{number}")) for number in range(10)] == [""] * 10
        assert "2 of 2 in use" in site.refusal(pod(name, "more"))
        remove(site, pod(name, "before"))
        eventually(lambda: site.used(group) == "1")
        site.set_quota(group, {"cpu": {"limit": 3}})
        assert not site.refusal(pod(site.namespace(group), "new", "2"))
