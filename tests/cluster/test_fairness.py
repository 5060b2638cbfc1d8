"""Fairness and the limit on writes at a real API server, and the extender with a real kube-scheduler."""

import ssl

import pytest
import urllib3
import yaml

from portal.local.programs import program
from portal.local.seed import workloads
from portal.local.site import eventually
from tenants.clusters import adapter
from tenants.clusters.adapter import Kind
from tenants.schedulers import fairness
from tenants.sync.topics.schedulers.measuring import NODE_METRICS, POD_METRICS
from tests.cluster.objects import CONFIG_MAP, named, remove

DEFINITION = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
FAIRNESS = "clusters/demo/fairness/"


def send(site, token, method, path, body=None):
    """Gives the whole response, as the adapter keeps its headers to itself."""
    tls = ssl.create_default_context(cadata=site.demo.cluster.ca)
    with urllib3.PoolManager(ssl_context=tls, retries=False) as http:
        return http.request(
            method, site.demo.cluster.server + path, json=body, headers={"Authorization": f"Bearer {token}"}
        )


def token_of(site, person):
    text = site.call("POST", "clusters/demo/kubeconfig/", {}, person["token"])["kubeconfig"]
    return yaml.safe_load(text)["users"][0]["user"]["token"]


def account_token(site, namespace):
    path = adapter.SERVICE_ACCOUNT.path(namespace, "default")
    eventually(lambda: site.admin.get(adapter.SERVICE_ACCOUNT, "default", namespace))
    return site.admin.call("POST", f"{path}/token", {"spec": {}})["status"]["token"]


@pytest.fixture(scope="module", autouse=True)
def metrics(site):
    """metrics.k8s.io, served from custom resources that the test writes, since no kubelet measures anything here."""
    for kind, scope in ((NODE_METRICS, "Cluster"), (POD_METRICS, "Namespaced")):
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {"group": "metrics.k8s.io", "scope": scope, "names": {"plural": kind.plural, "kind": kind.name}}
        body = named(f"{kind.plural}.metrics.k8s.io", spec=spec)
        body["spec"]["versions"] = [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}]
        body["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
        site.admin.create(DEFINITION, body)

    def measure(kind, name, namespace=None, **content):
        body = named(name, namespace, apiVersion=kind.api_version, kind=kind.name, **content)
        eventually(lambda: not site.refusal(body, kind))

    tenant = site.tenant()
    site.namespace(tenant, "measured")
    site.admin.create(adapter.POD, workloads.pod("measured", "idle", "4", "1Gi", schedulerName="nobody"))
    measure(POD_METRICS, "idle", "measured", containers=[{"usage": {"cpu": "249999999n", "memory": "131072Ki"}}])
    for node in (found["metadata"]["name"] for found in site.admin.all(adapter.NODE)):
        measure(NODE_METRICS, node, usage={"cpu": "1" if node == "cpu-3" else "32", "memory": "1Gi"})
    return tenant


def test_tenants_requests_queue_in_their_own_level_and_nobody_elses_do(site):
    def level(token, path="pods/one"):
        uid = send(site, token, "GET", f"/api/v1/namespaces/flows/{path}").headers["X-Kubernetes-PF-PriorityLevel-UID"]
        return next(
            found["metadata"]["name"] for found in site.admin.all(fairness.LEVEL) if found["metadata"]["uid"] == uid
        )

    tenant = site.tenant()
    site.namespace(tenant, "flows")
    site.admin.create(adapter.NAMESPACE, named("monitoring"))
    person, workload = token_of(site, site.person(tenant, "member")), account_token(site, "flows")
    eventually(lambda: level(account_token(site, "monitoring")) == "workload-low")
    assert level(person) == level(workload) == "tenure-tenants"
    assert level(person, "pods") == level(workload, "pods") == "tenure-tenants-lists"
    assert level(account_token(site, "tenure-system")) == "workload-low"
    assert level(account_token(site, "kube-system")) == "workload-high"

    site.admin.delete(fairness.SCHEMA, "tenure-people")
    eventually(lambda: site.admin.get(fairness.SCHEMA, "tenure-people"))
    site.call("PATCH", FAIRNESS, {"enabled": False})
    eventually(lambda: level(person) == "workload-low" and site.call("GET", FAIRNESS)["in_sync"])
    assert not [
        found
        for kind in fairness.KINDS.values()
        for found in site.admin.all(kind)
        if "tenure" in found["metadata"]["name"]
    ]
    general, lists, *others = site.call("GET", f"{FAIRNESS}preview/?shares=245")["levels"]
    assert (general["before"], general["after"] + lists["after"]) == (0, 50) and others[0]["after"] < others[0][
        "before"
    ]
    assert not site.admin.get(fairness.LEVEL, "tenure-tenants")


def test_writes_past_the_limit_get_429_with_retry_after_while_reads_and_deletes_go_on(site):
    tenant = site.tenant()
    site.namespace(tenant, "busy")
    token, path = token_of(site, site.person(tenant, "member")), CONFIG_MAP.path("busy")
    site.set_quota(tenant, {"writes-per-minute": {"limit": "0"}})
    eventually(lambda: send(site, token, "POST", f"{path}?dryRun=All", named("probe")).status == 429)
    site.set_quota(tenant, {"writes-per-minute": {"limit": "3"}})
    answers = [send(site, token, "POST", path, named(f"map-{number}")) for number in range(4)]
    assert [answer.status for answer in answers] == [201, 201, 201, 429]
    assert 1 <= int(answers[3].headers["Retry-After"]) <= 61
    assert [send(site, token, method, f"{path}/map-0").status for method in ("GET", "DELETE")] == [200, 200]
    assert site.refusal(named("by-an-administrator", "busy"), CONFIG_MAP) == ""
    site.set_quota(tenant, {"writes-per-minute": {"limit": None}})
    eventually(
        lambda: "tenure.internal/writes-limited" not in site.admin.get(adapter.NAMESPACE, "busy")["metadata"]["labels"]
    )


def test_use_is_shown_beside_requests(site, metrics):
    shown = eventually(
        lambda: (now := site.call("GET", f"tenants/{metrics}/measured/demo/"))["used"] and now, pause=0.2
    )
    assert (shown["used"], shown["requested"]) == ({"cpu": "250m", "memory": "128Mi"}, {"cpu": "4", "memory": "1Gi"})
    assert [each["namespace"]["name"] for each in shown["namespaces"]] == ["measured"]


def test_the_real_scheduler_sends_a_pod_to_the_quieter_node_and_goes_on_without_the_extender(site, without):
    def place(name, scheduler, **more):
        body = site.admin.create(adapter.POD, workloads.pod("default", name, "1", schedulerName=scheduler, **more))
        node = eventually(lambda: site.admin.get(adapter.POD, name, "default")["spec"].get("nodeName"))
        remove(site, body, gracePeriodSeconds=0)
        return node

    given = yaml.safe_load(site.call("POST", "clusters/demo/extender/")["configuration"])
    own = {
        "clientConnection": {"kubeconfig": str(site.demo.cluster.kubeconfig)},
        "leaderElection": {"leaderElect": False},
    }
    file = site.demo.directory / "extended.yaml"
    file.write_text(yaml.safe_dump(given | own | {"profiles": [{"schedulerName": "extended"}]}))
    site.processes.start("extended", [program("kube-scheduler"), f"--config={file}", "--secure-port=0"])
    # By requests the quiet node is the fullest, so the stock scheduler avoids it.
    site.admin.create(adapter.POD, workloads.pod("default", "oversized", "8", nodeName="cpu-3"))
    eventually(lambda: site.call("GET", "clusters/demo/extender/")["has_measurements"], pause=0.2)
    assert place("stock", "default-scheduler") != "cpu-3"
    assert place("extended", "extended") == "cpu-3"
    with without("admission"):
        assert place("unaided", "extended") != "cpu-3"
