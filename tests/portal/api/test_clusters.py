"""Clusters, kubeconfigs and the operator's calls."""

import yaml

from portal.local.processes import free_port
from tenants.clusters.models import Cluster
from tenants.lifecycle.people import signed_in
from tests.portal.api.callers import Caller, calling


def register(campus, api):
    server = f"https://127.0.0.1:{free_port()}"
    more = {"ca": campus.cluster.ca, "token": "sample-credential", "platform_namespaces": ["ingress"]}
    return api.create("clusters/", name="second", server=server, **more)


def test_a_clusters_credentials_are_never_shown_again(campus):
    api = calling(campus.operator)
    made = register(campus, api)
    assert (made["webhooks"], made["error"], made["platform_namespaces"]) == ("unproved", None, ["ingress"])
    changed = api.patch("clusters/second/", token="sample-credential-2", oidc_client_id="kubectl")
    assert changed == made | {"oidc_client_id": "kubectl"}
    assert api.patch("clusters/second/", oidc_client_id=None) == made
    assert "sample-credential" not in str([made, api.get("clusters/"), api.get("audit/"), api.get("health/")])


def test_only_an_operator_sees_more_than_the_name(campus):
    Cluster.objects.update(error="It did not answer")
    assert calling(campus.operator).get("clusters/main/")["error"] == "It did not answer"
    for api in (calling(campus.head), calling(campus.operator, subtree=campus.science)):
        assert api.get("clusters/")["results"] == [{"name": "main"}]


def test_the_install_manifest_is_yaml(campus):
    response = calling(campus.operator).send("GET", "install-manifest/", headers={"Accept": "application/yaml"})
    assert "ServiceAccount" in [found["kind"] for found in yaml.safe_load_all(response.content)]


def test_a_kubeconfig_holds_a_token_unless_it_renews(campus, reachable):
    config = yaml.safe_load(calling(campus.student).post("clusters/main/kubeconfig/")["kubeconfig"])
    assert config["users"][0]["user"] == {"token": "sample-token"}


def test_a_renewing_kubeconfigs_token_renews_its_own_cluster_only(campus, reachable):
    register(campus, calling(campus.operator))
    config = yaml.safe_load(calling(campus.student).post("clusters/main/kubeconfig/", renewing=True)["kubeconfig"])
    renewer = Caller(config["users"][0]["user"]["exec"]["env"][0]["value"])
    credential = renewer.post("clusters/main/credential/")
    assert (credential["kind"], credential["status"]["token"]) == ("ExecCredential", "sample-token")
    renewer.expect(403, "POST", "clusters/second/credential/")


def test_a_cluster_that_is_down_is_503_with_a_time_to_retry(campus):
    response = calling(campus.student).send("POST", "clusters/main/kubeconfig/")
    assert (response.status_code, response["Retry-After"]) == (503, "5")
    assert response.json()["errors"][0]["code"] == "unavailable"


def test_health_tells_of_silent_services_and_the_backlog(campus):
    health = calling(campus.operator).get("health/")
    assert (health["redis"], health["worker"]) == (True, {"alive": False, "last_seen": None})
    [cluster] = health["clusters"]
    assert (cluster["name"], cluster["healthy"], cluster["behind"]) == ("main", False, 4)


def test_personal_tenants_are_turned_on_and_off(campus):
    api = calling(campus.operator)
    assert api.patch("settings/", personal_parent=campus.chemistry.pk) == {"personal_parent": campus.chemistry.pk}
    signed_in(campus.stranger)
    own = calling(campus.stranger).get("me/")["personal_tenant"]
    assert api.get(f"tenants/{own}/")["parent"] == campus.chemistry.pk
    assert api.patch("settings/", personal_parent=None) == api.get("settings/") == {"personal_parent": None}
