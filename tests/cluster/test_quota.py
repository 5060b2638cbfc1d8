"""What counts against a quota, and what a refusal says."""

from datetime import UTC, datetime, timedelta

import pytest

from portal.local.seed import workloads
from portal.local.site import eventually
from tenants.clusters import adapter
from tenants.clusters.adapter import ClusterError
from tests.cluster import objects
from tests.cluster.objects import claim, named, pod, remove, resize


def running(site, namespace, name, cpu, **spec):
    site.admin.create(adapter.POD, workloads.pod(namespace, name, cpu, **spec))
    eventually(lambda: site.admin.get(adapter.POD, name, namespace)["status"]["phase"] == "Running")


def test_a_refusal_names_the_level_that_is_full_with_figures_and_a_link(site):
    physics = site.tenant(name="Physics", cpu=40)
    vision = site.tenant(physics, name="Vision Lab", cpu=8)
    assert not site.refusal(pod(site.namespace(physics), "big", "39.5"))
    namespace = site.namespace(vision)

    refusal = site.refusal(pod(namespace, "train", "2"))

    message = (
        "cpu: 2 requested, but only 0.5 is left in Physics (39.5 of 40 in use), which Vision Lab belongs to. "
        f"Ask for more at {site.demo.url}/tenants/{vision}/requests/new/?cluster=demo"
    )
    assert refusal.endswith(message)
    assert (site.quota(vision)["cpu"]["available"], site.quota(vision)["cpu"]["limited_by"]) == ("500m", physics)
    assert eventually(lambda: site.call("GET", f"refusals/?tenant={vision}")["results"])[0]["message"] == message


def test_a_guarantee_is_held_back_from_siblings(site):
    parent = site.tenant()
    site.set_quota(parent, {"cpu": {"limit": 10, "guarantee": 10}})
    a, b = site.tenant(parent), site.tenant(parent)
    site.set_quota(a, {"cpu": {"guarantee": 6}})
    in_a, in_b = site.namespace(a), site.namespace(b)

    assert not site.refusal(pod(in_b, "four", "4"))
    assert "4 of 10 in use, 6 guaranteed to others" in site.refusal(pod(in_b, "more", "1m"))
    assert not site.refusal(pod(in_a, "six", "6"))
    assert site.refusal(pod(in_a, "more", "1m"))


def test_a_shrink_counts_once_the_node_confirms_it_and_growth_is_checked(site, without):
    group = site.tenant(cpu=4)
    namespace = site.namespace(group)
    running(site, namespace, "web", "3")
    with without("nodes"):
        resize(site, namespace, "web", "1")
        assert not site.refusal(pod(namespace, "marker", "1"))
        remove(site, pod(namespace, "marker"))
        # The observer has seen the marker go, so it has seen the resize too.
        eventually(lambda: site.used(group, "pods") == "1")
        assert site.used(group) == "3"
    eventually(lambda: site.used(group) == "1")

    resize(site, namespace, "web", "3")
    assert site.used(group) == "3"
    with pytest.raises(ClusterError, match="cpu: 2 requested, but only 1 is left"):
        resize(site, namespace, "web", "5")


def test_a_claim_cannot_grow_past_the_limit(site):
    classes = adapter.Kind("storage.k8s.io/v1", "StorageClass", "storageclasses")
    site.admin.create(classes, named("growing", provisioner="example.edu/none", allowVolumeExpansion=True))
    group = site.tenant(**{"requests.storage": "20Gi"})
    namespace = site.namespace(group)
    volume = {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/none"}}
    volumes = adapter.Kind("v1", "PersistentVolume", "persistentvolumes")
    site.admin.create(volumes, named("disk", spec=volume | {"storageClassName": "growing"}))
    site.admin.create(adapter.CLAIM, claim(namespace, "data", "10Gi", storageClassName="growing"))
    eventually(lambda: site.admin.get(adapter.CLAIM, "data", namespace)["status"]["phase"] == "Bound")

    def grow(size):
        site.admin.patch(adapter.CLAIM, "data", namespace, {"spec": {"resources": {"requests": {"storage": size}}}})

    with pytest.raises(ClusterError, match=r"requests\.storage: 20 GiB requested, but only 10 GiB is left"):
        grow("30Gi")
    grow("20Gi")
    assert site.used(group, "requests.storage") == "20Gi"


def test_a_service_cannot_become_a_load_balancer_past_the_limit(site):
    group = site.tenant(**{"services.loadbalancers": 0})
    namespace = site.namespace(group)
    assert site.refusal(named("a", namespace, spec={"type": "LoadBalancer", "ports": [{"port": 80}]}), adapter.SERVICE)
    site.admin.create(adapter.SERVICE, named("a", namespace, spec={"ports": [{"port": 80}]}))
    with pytest.raises(ClusterError, match=r"services\.loadbalancers: 1 requested"):
        site.admin.patch(adapter.SERVICE, "a", namespace, {"spec": {"type": "LoadBalancer"}})


def test_a_new_count_limit_takes_in_what_is_already_there(site):
    group = site.tenant()
    first, second = site.namespace(group), site.namespace(group)

    def job(namespace, name):
        template = {"spec": pod(namespace, name)["spec"] | {"restartPolicy": "Never"}}
        return named(name, namespace, spec={"suspend": True, "template": template})

    site.admin.create(objects.JOB, job(first, "old"))
    site.set_quota(group, {"count/jobs.batch": {"limit": 2}})

    assert not site.refusal(job(second, "new"), objects.JOB)
    assert "count/jobs.batch: 1 requested" in site.refusal(job(first, "third"), objects.JOB)
    remove(site, job(first, "old"), objects.JOB, propagationPolicy="Background")
    eventually(lambda: not site.refusal(job(first, "third"), objects.JOB))


def test_a_kind_that_tenure_may_not_list_is_refused_where_limited_until_the_site_allows_it(site):
    limited, other = site.tenant(), site.tenant()
    here, elsewhere = site.namespace(limited), site.namespace(other)
    site.call("PATCH", f"tenants/{limited}/quota/demo/", {"count/secrets": {"limit": 1}})
    eventually(lambda: "cannot count secrets" in site.refusal(named("s", here), objects.SECRET, dryRun="All"))
    assert not site.quota(limited)["count/secrets"]["enforced"]
    assert not site.refusal(named("s", elsewhere), objects.SECRET)

    role = named("count-secrets", rules=[{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list", "watch"]}])
    role["metadata"]["labels"] = {"admin.tenure.internal/aggregate-to-counter": "true"}
    site.admin.create(objects.CLUSTER_ROLE, role)
    eventually(lambda: site.quota(limited)["count/secrets"]["enforced"])
    assert not site.refusal(named("one", here), objects.SECRET)
    assert "count/secrets: 1 requested" in site.refusal(named("two", here), objects.SECRET)


def test_repeated_creates_and_dry_runs_cost_nothing(site):
    namespace = site.namespace(site.tenant(cpu=8))
    assert not site.refusal(pod(namespace, "web", "1"))
    for number in range(20):
        assert "already exists" in site.refusal(pod(namespace, "web", "1"))
        assert not site.refusal(pod(namespace, f"dry-{number}", "7"), dryRun="All")
    assert not site.refusal(pod(namespace, "big", "7"))


def test_deleting_a_pod_does_not_release_the_one_that_took_its_name(site, without):
    group = site.tenant(cpu=8)
    namespace = site.namespace(group)
    site.admin.create(adapter.POD, pod(namespace, "web", "1"))
    site.admin.create(adapter.POD, pod(namespace, "marker", "1"))
    remove(site, pod(namespace, "web"))
    site.admin.create(adapter.POD, pod(namespace, "web", "7"))
    remove(site, pod(namespace, "marker"))
    eventually(lambda: site.used(group, "pods") == "1")
    assert site.used(group) == "7"
    assert site.refusal(pod(namespace, "other", "2"))


def test_when_a_boost_ends_the_childs_figures_shrink_and_no_other_branch_is_blocked(site):
    faculty = site.tenant()
    site.set_quota(faculty, {"cpu": {"limit": 20, "guarantee": 20}})
    group, other = site.tenant(faculty), site.tenant(faculty)
    site.set_quota(group, {"cpu": {"limit": 4, "guarantee": 4}})
    child = site.tenant(group)
    mine, theirs = site.namespace(child), site.namespace(other)
    until = (datetime.now(UTC) + timedelta(seconds=16)).isoformat()
    quota = {"cpu": {"limit": 12, "guarantee": 12}}
    body = {"tenant": group, "cluster": "demo", "quota": quota, "until": until, "reason": "A deadline."}
    site.call("POST", f"requests/{site.call('POST', 'requests/', body)['id']}/approve/", {})
    site.set_quota(child, {"cpu": {"limit": 8, "guarantee": 8}})
    assert not site.refusal(pod(mine, "eight", "8"), dryRun="All")

    eventually(lambda: site.refusal(pod(mine, "five", "5"), dryRun="All"))
    assert not site.refusal(pod(theirs, "sixteen", "16"))
    assert not site.refusal(pod(mine, "four", "4"))


def test_being_over_one_limit_does_not_stop_pods_that_need_none_of_it(site):
    group = site.tenant(**{"nvidia.com/gpu": 2})
    namespace = site.namespace(group)
    assert not site.refusal(pod(namespace, "train", gpus=2))
    site.set_quota(group, {"nvidia.com/gpu": {"limit": 1}})
    assert not site.refusal(pod(namespace, "plain"))
    assert "nvidia.com/gpu: 1 requested, but nothing is left" in site.refusal(pod(namespace, "more", gpus=1))


def test_finished_pods_and_pods_on_a_lost_node_hold_no_compute(site, without):
    group = site.tenant(cpu=4)
    namespace = site.namespace(group)
    running(site, namespace, "done", "1")
    running(site, namespace, "lost", "2")
    site.admin.patch(adapter.POD, "done", namespace, {"status": {"phase": "Succeeded"}}, "status")
    eventually(lambda: site.used(group) == "2")
    with without("nodes"):
        remove(site, pod(namespace, "lost"), gracePeriodSeconds=3)
        eventually(lambda: site.used(group) == "0")
        assert len(site.admin.all(adapter.POD, namespace)) == 2


def test_every_ancestors_use_is_right_after_namespaces_are_deleted_and_moved(site):
    faculty, elsewhere, tight = site.tenant(cpu=20), site.tenant(cpu=20), site.tenant(cpu=3)
    group = site.tenant(faculty)
    by_portal, by_kubectl, moved = (site.in_state(site.ask_namespace(group)) for _ in range(3))
    for namespace, cpu in ((by_portal, "1"), (by_kubectl, "2"), (moved, "4")):
        site.admin.create(adapter.POD, pod(namespace["name"], "work", cpu))

    site.call("DELETE", f"namespaces/{by_portal['id']}/")
    site.admin.delete(adapter.NAMESPACE, by_kubectl["name"])
    status, answer = site.send("PATCH", f"namespaces/{moved['id']}/", {"tenant": tight})
    assert (status, "no room" in str(answer)) == (409, True)
    site.call("PATCH", f"namespaces/{moved['id']}/", {"tenant": site.tenant(elsewhere)})

    eventually(lambda: [site.used(t) for t in (group, faculty, elsewhere, tight)] == ["0", "0", "4", "0"])


def test_a_moved_tenant_takes_its_use_along(site):
    old, new, tight = site.tenant(cpu=10), site.tenant(cpu=10), site.tenant(cpu=2)
    group = site.tenant(old)
    site.admin.create(adapter.POD, pod(namespace := site.namespace(group), "work", "3"))
    site.admin.create(adapter.POD, pod(site.namespace(new), "work", "6"))

    assert site.send("PATCH", f"tenants/{group}/", {"parent": tight})[0] == 409
    site.call("PATCH", f"tenants/{group}/", {"parent": new})

    eventually(lambda: (site.used(old), site.used(new)) == ("0", "9"))
    assert "9 of 10 in use" in site.refusal(pod(namespace, "more", "2"))


def test_three_tenths_fit_exactly(site):
    namespace = site.namespace(site.tenant(cpu=0.3))
    assert [bool(site.refusal(pod(namespace, f"p{n}", "0.1"))) for n in range(4)] == [False, False, False, True]


def test_a_pod_must_state_a_limit_that_any_level_bounds(site):
    namespace = site.namespace(site.tenant(site.tenant(**{"limits.memory": "4Gi"})))
    body = pod(namespace, "web")
    assert "every container must state it" in site.refusal(body)
    body["spec"]["containers"][0]["resources"]["limits"] = {"memory": "4Gi"}
    assert not site.refusal(body)


def test_a_priority_class_needs_quota_unless_it_is_the_clusters_default(site):
    site.admin.create(adapter.PRIORITY_CLASS, named("urgent", value=1000))
    site.admin.create(adapter.PRIORITY_CLASS, named("usual", value=1, globalDefault=True))
    group = site.tenant(cpu=10)
    namespace = site.namespace(group)
    try:
        for name in ("urgent", "system-node-critical"):
            assert f"no quota for the priority class {name}" in site.refusal(
                pod(namespace, "a", priorityClassName=name)
            )
        eventually(lambda: not site.refusal(pod(namespace, "named", priorityClassName="usual")))
        assert site.admin.create(adapter.POD, pod(namespace, "plain"))["spec"]["priorityClassName"] == "usual"

        site.set_quota(group, {"cpu": {"limit": 2}}, query="?priority_class=urgent")
        assert not site.refusal(pod(namespace, "a", "2", priorityClassName="urgent"))
        assert "cpu at priority urgent" in site.refusal(pod(namespace, "b", "1", priorityClassName="urgent"))
        assert site.used(group) == "2200m"
    finally:
        site.admin.delete(adapter.PRIORITY_CLASS, "usual")


def test_observe_mode_counts_and_records_but_refuses_nothing(site):
    group = site.tenant(cpu=1)
    namespace = site.in_state(site.ask_namespace(group, mode="observe"))
    assert not site.refusal(pod(namespace["name"], "big", "3"))
    assert site.used(group) == "3"
    (recorded,) = eventually(lambda: site.call("GET", f"refusals/?tenant={group}")["results"])
    assert (recorded["enforced"], recorded["name"]) == (False, "big")

    site.call("PATCH", f"namespaces/{namespace['id']}/", {"mode": "enforce"})
    eventually(lambda: site.refusal(pod(namespace["name"], "more"), dryRun="All"))
