"""Getting to work with kubectl."""

import base64
import json

import pytest

from portal.local.site import eventually
from tenants.clusters import adapter
from tenants.clusters.adapter import Unreachable
from tests.cluster.objects import kubectl, may, named, pod


def download(site, person, tmp_path, **options):
    file = tmp_path / "kubeconfig"
    file.write_text(site.call("POST", "clusters/demo/kubeconfig/", options, person["token"])["kubeconfig"])
    return file


@pytest.mark.parametrize("renewing", [False, True])
def test_a_kubeconfig_works_at_once_and_until_the_role_is_removed(site, tmp_path, renewing):
    group = site.tenant(cpu=1)
    person = site.person(group, "member")
    name = site.namespace(group)
    kubeconfig = download(site, person, tmp_path, renewing=renewing)
    assert ("exec:" in kubeconfig.read_text()) == renewing

    made = kubectl(kubeconfig, "run", "web", "--image=busybox")
    assert made.returncode == 0, made.stderr
    assert site.admin.get(adapter.POD, "web", name)

    site.call("DELETE", f"memberships/{person['id']}/")
    eventually(lambda: kubectl(kubeconfig, "get", "pods").returncode != 0)


def test_a_renewed_token_is_short_lived(site):
    person = site.person(site.tenant(), "member")
    token = site.call("POST", "clusters/demo/credential/", None, person["token"])["status"]["token"]
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    assert claims["exp"] - claims["iat"] == 3600


def test_offboarding_ends_tokens_and_lists_bindings_that_others_made(site):
    group = site.tenant()
    person = site.person(group, "member")
    name, api = site.namespace(group), site.kubernetes_as(person)
    (subject,) = site.admin.get(adapter.ROLE_BINDING, "tenure-member", name)["subjects"]
    view = {"kind": "ClusterRole", "name": "view"}
    site.admin.create(adapter.ROLE_BINDING, named("by-hand", "default", roleRef=view, subjects=[subject]))
    by_address = [{"kind": "User", "name": f"oidc:{person['email']}"}]
    site.admin.create(adapter.CLUSTER_ROLE_BINDING, named("everywhere", roleRef=view, subjects=by_address))

    departure = site.call("POST", f"people/{person['user']}/offboard/", {})

    assert {binding["name"] for binding in departure["outside_bindings"]} == {"by-hand", "everywhere"}

    def is_shut_out():
        try:
            may(api, "list", "pods", "default")
        except Unreachable as error:
            return error.status == 401

    eventually(is_shut_out)
    eventually(lambda: site.admin.get(adapter.ROLE_BINDING, "tenure-member", name) is None)


def test_kubectl_get_tenant_shows_quota_and_use_at_every_level(site, tmp_path, writes):
    faculty = site.tenant(name="Natural Sciences", cpu=40)
    group = site.tenant(faculty, name="Cell Lab", cpu=5)
    person, name = site.person(group, "member"), site.namespace(group)
    site.admin.create(adapter.POD, pod(site.namespace(faculty), "theirs", "10"))
    for number in range(30):
        site.admin.create(adapter.POD, pod(name, f"p{number}"))
    kubeconfig = download(site, person, tmp_path)

    def table():
        return kubectl(kubeconfig, "get", "tenant", "cell-lab").stdout

    eventually(lambda: "3 of 5" in table() and "Natural Sciences 13 of 40" in table(), pause=0.5)
    status = json.loads(kubectl(kubeconfig, "get", "tenant", "cell-lab", "-o", "json").stdout)["status"]
    assert [(level["name"], level["quota"]["cpu"].get("limit")) for level in status["levels"]] == [
        ("Cell Lab", "5"),
        ("Natural Sciences", "40"),
        ("Organisation", None),
    ]
    assert status["available"]["cpu"] == {"amount": "2", "limitedBy": "Cell Lab"}
    assert "forbidden" in kubectl(kubeconfig, "delete", "tenant", "cell-lab").stderr
    assert sum(write[1:3] == ("tenants", name) for write in writes()) < 10

    (row,) = site.call("GET", f"namespaces/?name={name}")["results"]
    for path, used in ((f"namespaces/{row['id']}/history/", "3"), (f"tenants/{faculty}/quota/demo/history/", "13")):
        assert site.call("GET", path)["results"][-1]["used"] == used

    site.admin.delete(adapter.TENANT_REPORT, "cell-lab", name)
    eventually(lambda: site.admin.get(adapter.TENANT_REPORT, "cell-lab", name))


def test_scarce_things_are_noticed(site):
    eventually(lambda: "nvidia.com/gpu" in site.call("GET", "clusters/demo/")["scarce"])
    assert "services.loadbalancers" not in site.call("GET", "clusters/demo/")["scarce"]
    site.admin.create(adapter.SERVICE, named("door", "default", spec={"type": "LoadBalancer", "ports": [{"port": 80}]}))
    address = {"status": {"loadBalancer": {"ingress": [{"hostname": "door.example.edu"}]}}}
    site.admin.patch(adapter.SERVICE, "door", "default", address, "status")
    eventually(lambda: "services.loadbalancers" in site.call("GET", "clusters/demo/")["scarce"])


def test_a_cluster_that_trusts_the_provider_binds_peoples_addresses(site):
    group = site.tenant()
    person, name = site.person(group, "member"), site.namespace(group)
    attributes = {"verb": "create", "resource": "pods", "namespace": name}
    review = {"spec": {"user": f"oidc:{person['email']}", "resourceAttributes": attributes}}

    def is_allowed():
        return site.admin.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
            "allowed"
        ]

    assert not is_allowed()
    site.call("PATCH", "clusters/demo/", {"oidc_client_id": "kubectl", "oidc_username_prefix": "oidc:"})
    eventually(is_allowed)


def test_a_member_cannot_claim_an_outside_address_for_a_service(site):
    group = site.tenant()
    member, name = site.kubernetes_as(site.person(group, "member")), site.namespace(group)
    claiming = named("claim", name, spec={"ports": [{"port": 53}], "externalIPs": ["192.0.2.1"]})
    assert not site.refusal(named("plain", name, spec={"ports": [{"port": 53}]}), adapter.SERVICE, member)
    assert "other tenants' traffic" in site.refusal(claiming, adapter.SERVICE, member)

    site.admin.create(adapter.SERVICE, claiming)
    assert member.patch(adapter.SERVICE, "claim", name, {"metadata": {"labels": {"still": "editable"}}})
