"""Adopting namespaces that are in use, enforcing and releasing them, and detaching the cluster, which comes last."""

import pytest
from redis import Redis

from portal.local.seed import workloads
from portal.local.site import eventually
from tenants.clusters import adapter, labels
from tenants.quota.ledger import layout
from tests.cluster import objects
from tests.cluster.objects import may, named, pod

POD_SECURITY = "pod-security.kubernetes.io/enforce"
KEPT = (adapter.NETWORK_POLICY, adapter.LIMIT_RANGE, adapter.ROLE_BINDING, adapter.TENANT_REPORT)


def in_use(site, name, **own_labels):
    """Makes a namespace as a site had them before Tenure, and gives it as Tenure lists it."""
    site.admin.create(adapter.NAMESPACE, {"metadata": {"name": name, "labels": own_labels}})
    eventually(lambda: site.admin.get(adapter.SERVICE_ACCOUNT, "default", name))
    return listed(site, name)


def listed(site, name):
    return eventually(lambda: site.call("GET", f"clusters/demo/unmanaged/?search={name}")["results"])[0]


def adopt(site, tenant, row):
    [pk] = site.call("POST", "clusters/demo/adopt/", {"tenant": tenant, "uids": [row["uid"]]})["namespaces"]
    return {"id": pk}


def inside(site, name):
    return {f"{kind.name}/{body['metadata']['name']}" for kind in KEPT for body in site.admin.all(kind, name)}


def labels_on(site, name):
    return labels.labels_of(site.admin.get(adapter.NAMESPACE, name))


def running(site, name):
    site.admin.create(adapter.POD, workloads.pod(name, "work", "2"))
    return eventually(
        lambda: (now := site.admin.get(adapter.POD, "work", name))["status"]["phase"] == "Running" and now
    )


def released(site, namespace):
    site.call("POST", f"namespaces/{namespace['id']}/release/")
    eventually(lambda: site.send("GET", f"namespaces/{namespace['id']}/")[0] == 404)


def test_from_unmanaged_through_observed_and_enforced_and_back(site):
    group, admin = site.tenant(name="Genomics", cpu=3), site.admin
    member = site.kubernetes_as(site.person(group, "member"))
    row = in_use(site, "legacy", **{"team": "genomics", POD_SECURITY: "privileged"})
    admin.create(adapter.PRIORITY_CLASS, named("urgent", value=1000))
    admin.create(adapter.NETWORK_POLICY, named("theirs", "legacy", spec={"podSelector": {}}))
    by_hand = {"roleRef": {"kind": "ClusterRole", "name": "edit"}, "subjects": [{"kind": "User", "name": "ada"}]}
    admin.create(adapter.ROLE_BINDING, named("by-hand", "legacy", **by_hand))
    work = running(site, "legacy")
    eventually(lambda: not site.refusal(pod("legacy", "hurry", "500m", priorityClassName="urgent", hostPID=True)))
    own_labels, own_objects = labels_on(site, "legacy"), inside(site, "legacy")

    eventually(lambda: (listed(site, "legacy")["usage"] or {}).get("cpu") == "2500m")
    assert [found["name"] for found in site.call("GET", "clusters/demo/unmanaged/")["results"]] == ["legacy"]
    survey = site.call("GET", f"unmanaged/{row['id']}/survey/")
    assert survey["priority_classes"] == [{"name": "urgent", "pods": 1, "is_allowed": False}]
    assert survey["bindings"] == [{"name": "by-hand", "role": "ClusterRole/edit", "subjects": ["User ada"]}]
    assert survey["pod_security_warnings"][1:] == ["hurry: host namespaces"]
    assert (survey["own_rules"], survey["pod_security"]) == (["NetworkPolicy/theirs"], "privileged")

    namespace = site.in_state(adopt(site, group, row))
    assert (namespace["mode"], site.used(group)) == ("observe", "2500m")
    eventually(lambda: inside(site, "legacy") - own_objects == {"RoleBinding/tenure-member", "Tenant/genomics"})
    assert {k: v for k, v in labels_on(site, "legacy").items() if not k.startswith("tenure.internal/")} == own_labels
    assert may(member, "create", "pods", "legacy")
    assert site.refusal(pod("legacy", "too-big", "4")) == ""
    eventually(lambda: [found["would_refuse"] for found in site.call("GET", "observed/")["results"]] == [1])
    admin.delete(adapter.POD, "too-big", "legacy")

    rails = ["network_policy", "pod_security", "default_requests"]
    assert site.call("POST", f"tenants/{site.root}/enforce/", {"guard_rails": rails}) == {
        "namespaces": [namespace["id"]]
    }
    eventually(lambda: "cpu: 4 requested" in site.refusal(pod("legacy", "again", "4"), dryRun="All"))
    eventually(lambda: {"NetworkPolicy/tenure-isolation", "LimitRange/tenure-defaults"} < inside(site, "legacy"))
    assert labels_on(site, "legacy")[POD_SECURITY] == "baseline"

    released(site, namespace)
    assert (labels_on(site, "legacy"), inside(site, "legacy")) == (own_labels, own_objects)
    assert site.refusal(pod("legacy", "again", "4"), dryRun="All") == ""
    assert not may(member, "create", "pods", "legacy")
    eventually(lambda: site.used(group) == "0")
    assert listed(site, "legacy")["was_ours"] is False
    assert admin.get(adapter.POD, "work", "legacy") == work


@pytest.mark.parametrize(("own", "chosen"), [("privileged", "baseline"), ("restricted", "restricted")])
def test_the_standard_never_loosens_pod_security_and_its_own_label_comes_back(site, own, chosen):
    name = f"was-{own}"
    namespace = site.in_state(adopt(site, site.tenant(), in_use(site, name, **{POD_SECURITY: own})))
    path = f"namespaces/{namespace['id']}/"
    for rails, level in ((["pod_security"], chosen), ([], own)):
        site.call("PATCH", f"{path}guard-rails/", {"guard_rails": rails})
        eventually(lambda: site.call("GET", path)["in_sync"])
        assert labels_on(site, name)[POD_SECURITY] == level


def test_one_that_took_the_name_meanwhile_is_not_adopted_and_none_is_made_again(site, without):
    group, gone, replaced = site.tenant(), in_use(site, "gone"), in_use(site, "replaced")
    with without("observer"):
        for name in ("gone", "replaced"):
            site.admin.delete(adapter.NAMESPACE, name)
        eventually(lambda: not any(site.admin.get(adapter.NAMESPACE, name) for name in ("gone", "replaced")))
        other = site.admin.create(adapter.NAMESPACE, named("replaced"))
        rows = [site.in_state(adopt(site, group, row), "failed") for row in (gone, replaced)]
    assert "does not make an adopted namespace again" in rows[0]["detail"]
    assert "another has its name" in rows[1]["detail"]
    for row in rows:
        released(site, row)
    assert (site.admin.get(adapter.NAMESPACE, "gone"), site.admin.get(adapter.NAMESPACE, "replaced")) == (None, other)


def test_detaching_leaves_workloads_running_and_nothing_of_ours_in_their_way(site):
    group, admin = site.tenant(cpu=2), site.admin
    site.kubernetes_as(site.person(group, "member"))
    quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {secrets: 5}}}"
    profile = site.call("POST", "profiles/", {"name": "Few", "cluster": "demo", "extra_objects": quota})["id"]
    site.call("POST", "profile-grants/", {"profile": profile, "tenant": group, "is_default": True})
    name, closed = site.namespace(group), site.in_state(site.ask_namespace(group))
    work = eventually(lambda: not site.refusal(pod(name, "try"), dryRun="All")) and running(site, name)
    admin.create(adapter.CLAIM, objects.claim(closed["name"], "data", "1Gi"))
    site.call("DELETE", f"namespaces/{closed['id']}/")
    node = site.call("GET", "nodes/")["results"][-1]
    site.call("PATCH", f"nodes/{node['id']}/", {"owner": group})
    eventually(lambda: admin.get(adapter.NODE, node["name"])["spec"].get("taints"))
    assert site.send("POST", "clusters/demo/forget/")[0] == 409

    site.call("POST", "clusters/demo/detach/")

    assert site.send("POST", "namespaces/", {"tenant": group, "cluster": "demo", "name": "late"})[0] in (404, 409)
    eventually(lambda: site.send("GET", "clusters/demo/")[0] == 404)
    assert admin.all(adapter.VALIDATING_WEBHOOKS) == admin.all(adapter.MUTATING_WEBHOOKS) == []
    assert [found for found in admin.all(adapter.NODE) if found["spec"].get("taints")] == []
    for kind in (
        *KEPT,
        adapter.NAMESPACE,
        adapter.SERVICE_ACCOUNT,
        adapter.Kind("v1", "ResourceQuota", "resourcequotas"),
    ):
        assert admin.all(kind, labelSelector=labels.MANAGED) == [], kind.name
    assert labels_on(site, name) == {"kubernetes.io/metadata.name": name}
    assert admin.get(adapter.POD, "work", name) == work
    assert admin.get(adapter.CLAIM, "data", closed["name"])
    eventually(lambda: not site.refusal(pod(name, "free", "6")))
    with Redis.from_url(site.demo.details["redis_url"]) as redis:
        eventually(lambda: not redis.keys(layout.prefix("demo") + "*"))
