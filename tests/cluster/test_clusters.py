"""Connecting clusters, and what happens to them when Tenure is not there."""

import shlex
import socket

from portal.local.control_plane import ControlPlane
from portal.local.processes import LOOPBACK, Processes, listening
from portal.local.services import Ports
from portal.local.site import eventually
from tenants.clusters import adapter, install, labels
from tests.cluster.objects import claim, kubectl, may, named, pod, remove


def webhooks(site, cluster="demo"):
    return site.call("GET", f"clusters/{cluster}/")["webhooks"]


def webhook_url(site):
    return site.admin.get(adapter.VALIDATING_WEBHOOKS, "tenure")["webhooks"][0]["clientConfig"]["url"]


def test_tenures_account_has_only_the_rights_that_it_needs(site):
    cluster = site.demo.cluster
    account = adapter.connect(cluster.server, cluster.ca, cluster.install_tenure())
    rbac = "rbac.authorization.k8s.io"
    assert may(account, "list", "pods")
    for verb, resource, namespace, group, more in [
        ("get", "secrets", "kube-system", "", {}),
        ("list", "secrets", "", "", {}),
        ("create", "pods", "default", "", {}),
        ("create", "pods", "default", "", {"subresource": "exec"}),
        ("create", "serviceaccounts", "kube-system", "", {"subresource": "token"}),
        ("create", "clusterrolebindings", "", rbac, {}),
        ("bind", "clusterroles", "", rbac, {"name": "cluster-admin"}),
        ("escalate", "clusterroles", "", rbac, {}),
        ("patch", "validatingwebhookconfigurations", "", "admissionregistration.k8s.io", {"name": "theirs"}),
        ("delete", "nodes", "", "", {}),
    ]:
        assert not may(account, verb, resource, namespace, group, **more), (verb, resource)


def test_with_admission_down_only_an_enforced_tenants_growth_fails(site, without):
    group = site.tenant(cpu=4, **{"requests.storage": "10Gi"})
    enforced, observed = site.namespace(group), site.namespace(group, mode="observe")
    site.admin.create(adapter.NAMESPACE, named("unmanaged"))
    eventually(lambda: site.admin.get(adapter.SERVICE_ACCOUNT, "default", "unmanaged"))
    held, data = pod(enforced, "held", "4"), claim(enforced, "data", "10Gi")
    for kind, body in ((adapter.POD, held), (adapter.CLAIM, data)):
        body["metadata"]["finalizers"] = ["example.edu/hold"]
        site.admin.create(kind, body)
    site.set_quota(group, {"cpu": {"limit": 1}, "requests.storage": {"limit": "1Gi"}})
    shown = webhook_url(site)

    with without("admission"):
        assert [site.refusal(pod(name, "new")) for name in ("kube-system", "unmanaged", observed)] == ["", "", ""]
        assert shown in site.refusal(pod(enforced, "new"))
        for kind, body in ((adapter.POD, held), (adapter.CLAIM, data)):
            site.admin.patch(kind, body["metadata"]["name"], enforced, {"metadata": {"finalizers": None}})
            remove(site, body, kind)
        site.admin.delete(adapter.NAMESPACE, enforced)

    # That error showed a tenant the cluster's secret, so it is replaced.
    eventually(lambda: webhook_url(site) != shown)
    eventually(lambda: not site.refusal(pod(site.namespace(site.tenant()), "new")))


def test_the_off_switch_works_with_tenure_down_and_repair_respects_it(site, without):
    group = site.tenant(cpu=1)
    namespace, kubeconfig = site.namespace(group), site.demo.cluster.kubeconfig
    with without("admission", "worker", "observer", "web"):
        assert site.refusal(pod(namespace, "big", "3"))
        assert kubectl(kubeconfig, *shlex.split(install.SWITCH_OFF)[1:]).returncode == 0
        eventually(lambda: not site.refusal(pod(namespace, "big", "3")))
    site.processes.wait_for("the dashboard", lambda: listening(site.demo.port))

    eventually(lambda: webhooks(site) == "off")
    site.namespace(group)
    assert site.admin.all(adapter.VALIDATING_WEBHOOKS) == []
    assert not site.quota(group)["cpu"]["enforced"]

    site.demo.cluster.install_tenure()
    eventually(lambda: site.quota(group)["cpu"]["enforced"])
    assert "3 of 1 in use" in site.refusal(pod(namespace, "more"))


def test_webhooks_that_are_deleted_or_weakened_without_the_switch_come_back(site):
    namespace = site.namespace(site.tenant(cpu=1))
    site.admin.delete(adapter.VALIDATING_WEBHOOKS, "tenure")
    live = eventually(lambda: site.admin.get(adapter.VALIDATING_WEBHOOKS, "tenure"))
    weakened = [hook | {"namespaceSelector": {"matchLabels": {"no": "where"}}} for hook in live["webhooks"]]
    weakened[0]["matchConditions"] = [{"name": "never", "expression": "false"}]
    site.admin.patch(adapter.VALIDATING_WEBHOOKS, "tenure", "", {"webhooks": weakened})

    eventually(
        lambda: labels.fingerprint(site.admin.get(adapter.VALIDATING_WEBHOOKS, "tenure")) == labels.fingerprint(live)
    )
    eventually(lambda: site.refusal(pod(namespace, "big", "2"), dryRun="All"))


def test_a_second_cluster_is_enforced_only_once_it_is_proved_to_reach_admission(site, without, tmp_path):
    with Processes(tmp_path / "logs") as processes:
        second = ControlPlane(processes, tmp_path / "cluster", Ports(tmp_path))
        second.launch()
        second.finish()
        credentials = {"server": second.server, "ca": second.ca, "token": second.install_tenure()}
        group = site.tenant(cpu=1)
        first = site.namespace(group, "same-name")

        with without("admission"):
            answer = site.call("POST", "clusters/", {"name": "second", **credentials})
            assert credentials["token"] not in str(answer)
            namespace = site.ask_namespace(group, "same-name", cluster="second")
            error = eventually(lambda: site.call("GET", "clusters/second/")["error"])
            assert "did not reach admission" in error and "/SECRET/" in error
            assert second.admin.get(adapter.VALIDATING_WEBHOOKS, "tenure") is None
            eventually(lambda: "proved" in str(site.in_state(namespace, "pending")["detail"]))

        site.in_state(namespace)
        site.set_quota(group, {"cpu": {"limit": 3}}, "second")
        assert not site.refusal(pod("same-name", "three", "3"), api=second.admin)
        assert site.refusal(pod("same-name", "more"), api=second.admin)
        assert not site.refusal(pod(first, "one", "1"))


def test_a_cluster_that_never_answers_delays_no_other(site):
    with socket.create_server((LOOPBACK, 0)) as silent:
        server = f"https://{LOOPBACK}:{silent.getsockname()[1]}"
        site.call("POST", "clusters/", {"name": "silent", "server": server, "ca": site.demo.cluster.ca, "token": "t"})
        group = site.tenant()
        stuck = [site.ask_namespace(group, cluster="silent") for _ in range(40)]

        site.namespace(site.tenant(cpu=1))

        assert "did not answer" in eventually(lambda: site.call("GET", "clusters/silent/")["error"])
        eventually(lambda: "not answering" in str(site.in_state(stuck[0], "pending")["detail"]))
