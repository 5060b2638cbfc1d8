"""Object sizes, against the API server's own ResourceQuota as the oracle."""

import random
import time
from collections import Counter

from portal.local.site import eventually
from tenants.clusters import adapter
from tenants.quota import quantities, resources, sizes
from tests.cluster.objects import claim, named

QUOTA = adapter.Kind("v1", "ResourceQuota", "resourcequotas")
FAST = "fast.storageclass.storage.k8s.io/"
WITHOUT_COMPUTE = [
    *("pods", "count/pods", "requests.ephemeral-storage", "limits.ephemeral-storage", "requests.nvidia.com/gpu"),
    *("hugepages-2Mi", "requests.storage", "persistentvolumeclaims", f"{FAST}requests.storage"),
    *(f"{FAST}persistentvolumeclaims", "services", "services.loadbalancers", "services.nodeports"),
]
COMPUTE = ["cpu", "memory", "limits.cpu", "limits.memory"]
# Each list is in ascending order.
CPU = ["1m", "0.1", "250m", "500m", "1", "1.5", "2", "3"]
BYTES = ["1Mi", "4096Ki", "129e6", "130M", "0.5Gi", "1G", "1.5Gi", "3Gi"]


def container(chance, name):
    requests, limits = {}, {}
    for resource, ladder in (("cpu", CPU), ("memory", BYTES), ("ephemeral-storage", BYTES)):
        low, high = sorted(chance.choices(range(len(ladder)), k=2))
        # A native quota on CPU or memory wants both figures of every container; a lone limit is the request too.
        if resource != "ephemeral-storage" or chance.random() < 0.5:
            limits[resource] = ladder[high]
        if chance.random() < 0.7:
            requests[resource] = ladder[low]
    limits |= {"nvidia.com/gpu": chance.randint(1, 3)} if chance.random() < 0.3 else {}
    limits |= {"hugepages-2Mi": f"{2 * chance.randint(1, 9)}Mi"} if chance.random() < 0.2 else {}
    return {"name": name, "image": "busybox", "resources": {"requests": requests, "limits": limits}}


def any_pod(chance, namespace, name):
    spec = {
        "schedulerName": "nobody",
        "containers": [container(chance, f"app-{n}") for n in range(chance.randint(1, 3))],
        "initContainers": [
            container(chance, f"init-{n}") | chance.choice([{}, {"restartPolicy": "Always"}])
            for n in range(chance.randint(0, 4))
        ],
    }
    if chance.random() < 0.3:
        spec["runtimeClassName"] = "sandbox"
    if chance.random() < 0.25:
        whole = {"requests": {"cpu": "24", "memory": "24Gi"}, "limits": {"cpu": "32", "memory": "32Gi"}}
        spec["resources"] = {side: whole[side] for side in chance.choice([["requests"], ["limits"], list(whole)])}
    return "pods", adapter.POD, named(name, namespace, spec=spec)


def any_claim(chance, namespace, name):
    body = claim(namespace, name, chance.choice(BYTES), storageClassName=chance.choice(["fast", "slow", ""]))
    return "persistentvolumeclaims", adapter.CLAIM, body


def any_service(chance, namespace, name):
    spec = {
        "type": chance.choice(["ClusterIP", "NodePort", "LoadBalancer"]),
        "ports": [{"name": f"p{n}", "port": 80 + n} for n in range(chance.randint(1, 3))],
    }
    if spec["type"] == "LoadBalancer":
        spec["allocateLoadBalancerNodePorts"] = chance.random() < 0.5
    return "services", adapter.SERVICE, named(name, namespace, spec=spec)


def test_sizes_equal_a_native_quotas(site):
    group = site.tenant()
    namespace, chance = site.namespace(group), random.Random(7)
    runtimes = adapter.Kind("node.k8s.io/v1", "RuntimeClass", "runtimeclasses")
    site.admin.create(
        runtimes, named("sandbox", handler="x", overhead={"podFixed": {"cpu": "250m", "memory": "120Mi"}})
    )
    site.admin.create(QUOTA, named("oracle", namespace, spec={"hard": dict.fromkeys(WITHOUT_COMPUTE + COMPUTE, "1P")}))

    def native():
        used = site.admin.get(QUOTA, "oracle", namespace)["status"].get("used", {})
        in_thousandths = {resources.canonical(name): quantities.thousandths(text) for name, text in used.items()}
        return {name: amount if name.endswith("cpu") else amount // 1000 for name, amount in in_thousandths.items()}

    eventually(lambda: len(native()) == len(WITHOUT_COMPUTE + COMPUTE))
    total = Counter()
    for number in range(250):
        counted, kind, body = chance.choice([any_pod] * 4 + [any_claim, any_service])(chance, namespace, f"o{number}")
        total.update(sizes.size_of(counted, site.admin.create(kind, body), time.time()))
        try:
            eventually(lambda: all(total[name] == amount for name, amount in native().items()), 10)
        except TimeoutError:
            assert {name: total[name] for name in native()} == native(), body

    assert all(native().values())
    expected = {name: quantities.canonical(name, amount) for name, amount in native().items() if name != "count/pods"}
    # Claims and services that nothing limits reach the ledger by the watch, a moment later.
    eventually(lambda: {name: site.used(group, name) for name in expected} == expected)
