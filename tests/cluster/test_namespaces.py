"""What a namespace is given, how it is kept, and how it ends."""

import pytest
import yaml

from portal.local.site import eventually
from tenants.clusters import adapter, labels
from tenants.clusters.adapter import ClusterError
from tenants.clusters.install.parts import KEEP, rule
from tests.cluster import objects
from tests.cluster.objects import claim, forbid, may, named, pod

POSTGRESQL = True


def is_gone(site, namespace):
    return site.send("GET", f"namespaces/{namespace['id']}/")[0] == 404


def test_a_member_can_work_at_once_inside_the_guard_rails(site, writes):
    group = site.tenant()
    member = site.kubernetes_as(site.person(group, "member"))
    namespace = site.namespace(group)

    eventually(lambda: may(member, "create", "pods", namespace))
    bare = named("bare", namespace, spec={"containers": [{"name": "main", "image": "busybox"}]})
    resources = member.create(adapter.POD, bare)["spec"]["containers"][0]["resources"]
    assert resources == {"requests": {"cpu": "100m", "memory": "128Mi"}}
    assert "violates PodSecurity" in site.refusal(pod(namespace, "host", hostNetwork=True), api=member)
    for verb, resource, group_name in [
        ("create", "daemonsets", "apps"),
        ("create", "rolebindings", "rbac.authorization.k8s.io"),
        ("create", "roles", "rbac.authorization.k8s.io"),
        ("create", "networkpolicies", "networking.k8s.io"),
        ("delete", "networkpolicies", "networking.k8s.io"),
        ("patch", "limitranges", ""),
        ("patch", "namespaces", ""),
        ("create", "endpoints", ""),
        ("patch", "tenants", "tenure.internal"),
    ]:
        assert not may(member, verb, resource, namespace, group_name), resource
    assert not may(member, "list", "pods", site.namespace(site.tenant()))
    assert not may(member, "create", "serviceaccounts", labels.PEOPLE_NAMESPACE, subresource="token")
    order = [resource for _, resource, where, _ in writes() if where == namespace and resource != "tenants"]
    assert order == ["namespaces", "networkpolicies", "limitranges", "serviceaccounts", "rolebindings"]


def test_each_role_gets_what_the_table_says(site):
    group = site.tenant()
    people = {role: site.person(group, role) for role in ("viewer", "member", "admin", "quota-admin", "finance")}
    namespace = site.namespace(site.tenant(group))
    asked = [("get", "pods", {"subresource": "log"}), ("get", "secrets", {}), ("create", "pods", {})]
    rights = {
        role: [may(site.kubernetes_as(person), verb, resource, namespace, **more) for verb, resource, more in asked]
        for role, person in people.items()
    }
    everything, nothing = [True] * 3, [False] * 3
    assert rights == {
        "viewer": [True, False, False],
        "member": everything,
        "admin": everything,
        "quota-admin": nothing,
        "finance": nothing,
    }


def test_a_site_extends_the_roles_with_a_label(site):
    group = site.tenant()
    member, namespace = site.kubernetes_as(site.person(group, "member")), site.namespace(group)
    role = named("notebooks", rules=[{"apiGroups": ["example.edu"], "resources": ["notebooks"], "verbs": ["create"]}])
    role["metadata"]["labels"] = {"admin.tenure.internal/aggregate-to-member": "true"}
    assert not may(member, "create", "notebooks", namespace, "example.edu")
    site.admin.create(objects.CLUSTER_ROLE, role)
    eventually(lambda: may(member, "create", "notebooks", namespace, "example.edu"))


def test_bindings_follow_roles_and_moves(site):
    parent, other = site.tenant(), site.tenant()
    removed, lowered, outsider = (site.person(t, "member") for t in (parent, parent, other))
    namespace = site.in_state(site.ask_namespace(site.tenant(parent)))
    name = namespace["name"]
    apis = [site.kubernetes_as(person) for person in (removed, lowered, outsider)]

    def rights():
        return [(may(api, "list", "pods", name), may(api, "create", "pods", name)) for api in apis]

    eventually(lambda: rights() == [(True, True), (True, True), (False, False)])
    site.call("DELETE", f"memberships/{removed['id']}/")
    site.call("PATCH", f"memberships/{lowered['id']}/", {"role": "viewer"})
    eventually(lambda: rights() == [(False, False), (True, False), (False, False)])
    site.call("PATCH", f"namespaces/{namespace['id']}/", {"tenant": other})
    eventually(lambda: rights() == [(False, False), (False, False), (True, True)])


def test_the_network_policy_lets_in_only_the_platform_namespaces_that_are_listed(site):
    namespace = site.namespace(site.tenant())

    def sources():
        return site.admin.get(adapter.NETWORK_POLICY, "tenure-isolation", namespace)["spec"]["ingress"][0]["from"]

    assert sources() == [{"podSelector": {}}]
    site.call("PATCH", "clusters/demo/", {"platform_namespaces": ["monitoring", "ingress"]})
    eventually(lambda: len(sources()) == 2)
    assert sources()[1]["namespaceSelector"]["matchExpressions"][0]["values"] == ["ingress", "monitoring"]
    site.call("PATCH", "clusters/demo/", {"platform_namespaces": []})
    eventually(lambda: sources() == [{"podSelector": {}}])


def test_drift_is_repaired_and_other_peoples_fields_stay(site):
    group = site.tenant()
    site.person(group, "member")
    name, admin = site.namespace(group), site.admin

    def state():
        kinds = (adapter.NETWORK_POLICY, adapter.LIMIT_RANGE, adapter.ROLE_BINDING)
        found = [admin.get(adapter.NAMESPACE, name), *(body for kind in kinds for body in admin.all(kind, name))]
        return [labels.fingerprint(body) for body in found]

    before = state()
    tampered = {labels.MODE: None, "pod-security.kubernetes.io/enforce": "privileged", "theirs": "stays"}
    admin.patch(adapter.NAMESPACE, name, "", {"metadata": {"labels": tampered}})
    admin.patch(adapter.NETWORK_POLICY, "tenure-isolation", name, {"spec": {"ingress": [{}]}})
    admin.delete(adapter.LIMIT_RANGE, "tenure-defaults", name)
    admin.delete(adapter.ROLE_BINDING, "tenure-member", name)
    usurper = named("tenure-member", name, roleRef={"kind": "ClusterRole", "name": "admin"})
    with adapter.ignoring(409):
        admin.create(adapter.ROLE_BINDING, usurper)

    eventually(lambda: state() == before)
    assert admin.get(adapter.NAMESPACE, name)["metadata"]["labels"]["theirs"] == "stays"


def with_profile(site, group, **settings):
    """Gives a new profile's path, and the name of a new namespace that has it."""
    profile = site.call("POST", "profiles/", {"name": f"For {group}", **settings})["id"]
    site.call("POST", "profile-grants/", {"profile": profile, "tenant": group, "is_default": True})
    return f"profiles/{profile}/", site.namespace(group)


def allow(site, name, *rules):
    """As a site extends what Tenure may do for profiles."""
    role = named(name, rules=list(rules))
    role["metadata"]["labels"] = {"admin.tenure.internal/aggregate-to-profiles": "true"}
    site.admin.create(objects.CLUSTER_ROLE, role)


def test_our_last_network_policy_leaves_the_profile_and_a_users_own_stays(site):
    group = site.tenant()
    member = site.kubernetes_as(site.person(group, "member"))
    profile, name = with_profile(site, group, network="tenant")
    sources = site.admin.get(adapter.NETWORK_POLICY, "tenure-isolation", name)["spec"]["ingress"][0]["from"]
    chosen = site.admin.all(adapter.NAMESPACE, labelSelector=f"{labels.TENANT}={group}")
    assert sources[1] == {"namespaceSelector": {"matchLabels": {labels.TENANT: str(group)}}}
    assert [body["metadata"]["name"] for body in chosen] == [name]
    theirs = site.admin.create(adapter.NETWORK_POLICY, named("theirs", name, spec={"podSelector": {}}))

    site.call("PATCH", profile, {"network": "own"})

    eventually(lambda: [p["metadata"] for p in site.admin.all(adapter.NETWORK_POLICY, name)] == [theirs["metadata"]])
    eventually(lambda: may(member, "create", "networkpolicies", name, "networking.k8s.io"))


def test_a_profile_is_applied_repaired_and_taken_away_with_its_grant(site):
    group = site.tenant(name="Imaging")
    member, admin = site.kubernetes_as(site.person(group, "member")), site.admin
    settings = {"pod_security": "privileged", "daemon_sets": True, "default_requests": {"cpu": "0.25"}}
    profile, name = with_profile(site, group, labels={"logs.example.edu/index": "k8s-${tenant}"}, **settings)

    def index():
        return labels.labels_of(admin.get(adapter.NAMESPACE, name)).get("logs.example.edu/index")

    eventually(lambda: may(member, "create", "daemonsets", name, "apps"))
    bare = named("bare", name, spec={"hostNetwork": True, "containers": [{"name": "main", "image": "busybox"}]})
    assert member.create(adapter.POD, bare)["spec"]["containers"][0]["resources"] == {"requests": {"cpu": "250m"}}
    assert index() == "k8s-imaging"
    admin.patch(adapter.NAMESPACE, name, "", {"metadata": {"labels": {"logs.example.edu/index": "elsewhere"}}})
    eventually(lambda: index() == "k8s-imaging")

    [grant] = site.call("GET", f"profile-grants/?tenant={group}")["results"]
    site.call("DELETE", f"profile-grants/{grant['id']}/")

    eventually(lambda: not may(member, "create", "daemonsets", name, "apps"))
    assert index() is None
    assert "violates PodSecurity" in site.refusal(pod(name, "host", hostNetwork=True), api=member)
    assert admin.get(adapter.POD, "bare", name)
    site.call("DELETE", profile)


def test_a_namespace_that_moves_out_from_under_a_grant_loses_its_privileges(site):
    group = site.tenant()
    _, name = with_profile(site, group, pod_security="privileged")
    [namespace] = site.call("GET", f"namespaces/?tenant={group}")["results"]
    assert site.refusal(pod(name, "host", hostNetwork=True), dryRun="All") == ""

    site.call("PATCH", f"namespaces/{namespace['id']}/", {"tenant": site.tenant()})

    eventually(lambda: "violates PodSecurity" in site.refusal(pod(name, "host", hostNetwork=True), dryRun="All"))
    assert site.call("GET", f"namespaces/{namespace['id']}/profile/")["profile"] is None


def test_a_dry_run_gives_the_clusters_own_error_and_saves_nothing(site):
    def refusal(**settings):
        status, answer = site.send("POST", "profiles/", {"name": "Refused", **settings})
        assert status == 409
        return answer["errors"][0]["detail"]

    def one(version, kind, **content):
        return yaml.safe_dump({"apiVersion": version, "kind": kind, **named("extra", **content)})

    assert "attempting to grant RBAC permissions not currently held" in refusal(roles={"admin": ["cluster-admin"]})
    assert "aggregate-to-profiles" in refusal(extra_objects=one("batch/v1", "CronJob"))
    assert 'unknown field "spec.hrad"' in refusal(extra_objects=one("v1", "ResourceQuota", spec={"hrad": {}}))
    assert "no namespaced kind called ClusterRole" in refusal(extra_objects=one(adapter.RBAC, "ClusterRole"))
    assert "no namespaced kind called Thing.example.edu" in refusal(extra_objects=one("example.edu/v1", "Thing"))
    assert "Refused" not in [profile["name"] for profile in site.call("GET", "profiles/")["results"]]


def test_a_role_is_mapped_once_the_site_allows_it(site):
    group, settings = site.tenant(), {"roles": {"admin": ["admin"]}}
    leader = site.kubernetes_as(site.person(group, "admin"))
    allow(site, "bind-admin", rule("rbac.authorization.k8s.io", "clusterroles", "bind", "admin"))
    eventually(lambda: site.send("POST", "profiles/try/", {"name": "Mapped", **settings})[0] == 200)

    _, name = with_profile(site, group, **settings)

    eventually(lambda: may(leader, "delete", "networkpolicies", name, "networking.k8s.io"))
    with pytest.raises(ClusterError, match="Tenure keeps"):
        leader.delete(adapter.NETWORK_POLICY, "tenure-isolation", name)


def test_extra_objects_are_kept_from_members_repaired_and_pruned(site, writes):
    def maps(*names):
        data = {"data": {"home": "${namespace}"}}
        return yaml.safe_dump_all({"apiVersion": "v1", "kind": "ConfigMap", **named(name), **data} for name in names)

    def held():
        found = site.admin.all(objects.CONFIG_MAP, name, fieldSelector="metadata.name!=kube-root-ca.crt")
        return {body["metadata"]["name"]: body.get("data") for body in found}

    group = site.tenant()
    member = site.kubernetes_as(site.person(group, "member"))
    allow(site, "keep-maps", rule("", "configmaps", KEEP))
    eventually(lambda: site.send("POST", "profiles/try/", {"name": "Maps", "extra_objects": maps("site")})[0] == 200)
    profile, name = with_profile(site, group, extra_objects=maps("site", "proxy"))
    [namespace] = site.call("GET", f"namespaces/?tenant={group}")["results"]
    ours = {"site": {"home": name}, "proxy": {"home": name}}
    assert held() == ours

    eventually(lambda: not site.refusal(named("mine", name), objects.CONFIG_MAP, member))
    for change in ({"data": {"home": "mine"}}, {"metadata": {"labels": None}}):
        with pytest.raises(ClusterError, match="Tenure keeps"):
            member.patch(objects.CONFIG_MAP, "site", name, change)
    with pytest.raises(ClusterError, match="Tenure keeps"):
        member.delete(objects.CONFIG_MAP, "site", name)

    site.admin.patch(objects.CONFIG_MAP, "site", name, {"data": {"home": "elsewhere"}})
    site.admin.delete(objects.CONFIG_MAP, "proxy", name)
    eventually(lambda: held() == ours | {"mine": None})

    def written():
        return [write for write in writes() if write[2] == name and write[1] != "tenants"]

    eventually(lambda: site.call("GET", f"namespaces/{namespace['id']}/")["in_sync"])
    before = written()
    site.call("POST", f"namespaces/{namespace['id']}/retry/", {})
    eventually(lambda: site.call("GET", f"namespaces/{namespace['id']}/")["in_sync"])
    assert written() == before

    site.call("PATCH", profile, {"extra_objects": maps("mine")})
    assert "not Tenure's" in site.in_state(namespace, "failed")["detail"]
    site.call("PATCH", profile, {"extra_objects": ""})
    site.in_state(namespace)
    assert held() == {"mine": None}


def test_one_rejected_object_fails_one_namespace_and_keeps_it_shut(site):
    group = site.tenant()
    site.person(group, "member")
    lift = forbid(site, "no-policies", "unlucky", "networking.k8s.io", "networkpolicies")
    site.admin.create(adapter.NAMESPACE, named("warm-up"))
    warm = forbid(site, "warm-up", "warm-up", "", "configmaps")
    eventually(lambda: site.refusal(named("x", "warm-up"), objects.CONFIG_MAP, dryRun="All"))
    warm()

    unlucky, *others = (site.ask_namespace(group, name) for name in ("unlucky", *(f"lucky-{n}" for n in range(9))))

    for namespace in others:
        site.in_state(namespace)
    assert "the site forbids this" in site.in_state(unlucky, "failed")["detail"]
    assert site.admin.all(adapter.ROLE_BINDING, "unlucky") == []
    lift()
    assert site.in_state(unlucky)["detail"] is None
    assert len(site.admin.all(adapter.ROLE_BINDING, "unlucky")) == 1


def test_a_namespace_that_is_not_ours_is_neither_relabelled_nor_deleted(site, without):
    group = site.tenant()
    assert site.send("POST", "namespaces/", {"tenant": group, "cluster": "demo", "name": "kube-system"})[0] == 409
    # With the observer down the name cannot be refused at the door, which leaves it to the worker.
    with without("observer"):
        before = site.admin.create(adapter.NAMESPACE, named("unmanaged"))
        namespace = site.in_state(site.ask_namespace(group, "unmanaged"), "failed")
        assert "not Tenure's" in namespace["detail"]
        site.call("DELETE", f"namespaces/{namespace['id']}/")
        eventually(lambda: is_gone(site, namespace))
    assert site.admin.get(adapter.NAMESPACE, "unmanaged") == before

    site.admin.create(adapter.NAMESPACE, named("seen"))
    site.namespace(group, "after-seen")
    site.admin.delete(adapter.LIMIT_RANGE, "tenure-defaults", "after-seen")
    eventually(lambda: site.admin.get(adapter.LIMIT_RANGE, "tenure-defaults", "after-seen"))
    assert site.send("POST", "namespaces/", {"tenant": group, "cluster": "demo", "name": "seen"})[0] == 409


def test_a_namespace_stuck_on_a_finalizer_shows_the_blocker_and_keeps_its_name(site):
    group = site.tenant()
    namespace = site.in_state(site.ask_namespace(group, "stuck"))
    blocker = named("blocker", "stuck")
    blocker["metadata"]["finalizers"] = ["example.edu/hold"]
    site.admin.create(objects.CONFIG_MAP, blocker)

    site.call("DELETE", f"namespaces/{namespace['id']}/")

    eventually(lambda: "example.edu/hold" in str(site.in_state(namespace, "deleting")["detail"]))
    assert site.send("POST", "namespaces/", {"tenant": group, "cluster": "demo", "name": "stuck"})[0] == 409
    assert site.send("POST", f"namespaces/{namespace['id']}/restore/", {})[0] == 409
    site.admin.patch(objects.CONFIG_MAP, "blocker", "stuck", {"metadata": {"finalizers": None}})
    eventually(lambda: is_gone(site, namespace))
    assert site.admin.get(adapter.NAMESPACE, "stuck") is None


def test_one_that_holds_claims_is_closed_first_and_can_be_restored(site):
    group = site.tenant()
    leader = site.person(group, "admin")
    namespace = site.in_state(site.ask_namespace(group))
    name, path, api = namespace["name"], f"namespaces/{namespace['id']}/", site.kubernetes_as(leader)
    site.admin.create(adapter.CLAIM, claim(name, "data", "1Gi"))

    site.call("DELETE", path, token=leader["token"])
    eventually(lambda: site.call("GET", path)["delete_after"])
    eventually(lambda: not may(api, "list", "pods", name))
    assert "being deleted" in site.refusal(pod(name, "new"))
    assert site.send("DELETE", f"{path}?now=true", token=leader["token"])[0] == 403

    site.call("POST", f"{path}restore/", {}, leader["token"])
    site.in_state(namespace)
    eventually(lambda: may(api, "list", "pods", name))
    assert api.get(adapter.CLAIM, "data", name)
    assert not site.refusal(pod(name, "new"))

    site.call("DELETE", f"{path}?now=true")
    eventually(lambda: is_gone(site, namespace))
    assert site.admin.get(adapter.NAMESPACE, name) is None


def test_one_deleted_with_kubectl_is_made_again(site):
    group = site.tenant(cpu=1)
    name = site.namespace(group)
    old = site.admin.get(adapter.NAMESPACE, name)["metadata"]["uid"]
    site.admin.delete(adapter.NAMESPACE, name)

    eventually(lambda: (live := site.admin.get(adapter.NAMESPACE, name)) and live["metadata"]["uid"] != old)
    eventually(lambda: site.admin.get(adapter.LIMIT_RANGE, "tenure-defaults", name))
    eventually(lambda: "cpu: 2 requested" in site.refusal(pod(name, "big", "2")))
