"""Reservations that are never confirmed. These wait out the real 60 s."""

import time

import pytest

from portal.local.seed import workloads
from portal.local.site import eventually
from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError
from tests.cluster.objects import admitted, named, pod, remove, resize


def test_what_a_later_check_refuses_is_released_within_90_seconds(site):
    created, resized = site.tenant(cpu=8), site.tenant(cpu=8)
    first, second = site.namespace(created), site.namespace(resized)
    site.admin.create(adapter.POD, workloads.pod(second, "web", "1"))
    eventually(lambda: site.admin.get(adapter.POD, "web", second)["status"]["phase"] == "Running")
    # A native quota is checked after every webhook has said yes.
    quotas = adapter.Kind("v1", "ResourceQuota", "resourcequotas")
    for namespace in (first, second):
        site.admin.create(quotas, named("later", namespace, spec={"hard": {"cpu": "2"}}))
        eventually(lambda: site.admin.get(quotas, "later", namespace)["status"].get("used"))  # noqa: B023

    assert "exceeded quota" in site.refusal(pod(first, "big", "5"))
    with pytest.raises(ClusterError, match="exceeded quota"):
        resize(site, second, "web", "6")
    assert (site.used(created), site.used(resized)) == ("5", "6")

    eventually(lambda: (site.used(created), site.used(resized)) == ("0", "1"), seconds=90, pause=1)


def test_no_timer_frees_a_reservation_while_the_observer_is_down(site, without):
    group = site.tenant(pods=10)
    namespace = site.namespace(group)
    with without("observer"):
        pods = admitted(site, [pod(namespace, f"p{n}") for n in range(10)], clients=10)
        assert len(pods) == 10
        until = time.monotonic() + 120
        while time.monotonic() < until:
            assert "pods: 1 requested" in site.refusal(pod(namespace, "one-more"))
            time.sleep(2)
        remove(site, pods[0])
    eventually(lambda: site.used(group, "pods") == "9")
    assert len(admitted(site, [pod(namespace, f"q{n}") for n in range(5)], clients=5)) == 1
