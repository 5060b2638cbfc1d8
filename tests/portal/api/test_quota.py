"""Quota beyond the fixed calls: exact numbers, the chain, previews, defaults, boosts and history."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tenants.clusters.actions import register_cluster
from tenants.clusters.models import Cluster
from tenants.org.access import SYSTEM
from tenants.quota.actions import set_quota
from tenants.quota.models import UsageSample
from tests.cast import pod
from tests.portal.api.callers import calling


@pytest.fixture
def path(campus):
    return f"tenants/{campus.vision.pk}/quota/main/"


@pytest.mark.parametrize(("number", "stored"), [("0.1", "100m"), ("1.5", "1500m"), ("2", "2"), ("1e2", "100")])
def test_a_json_number_is_taken_exactly(campus, path, number, stored):
    answer = calling(campus.dean).expect(200, "PATCH", path, f'{{"cpu": {{"limit": {number}}}}}')
    assert answer["cpu"]["limit"] == stored


@pytest.mark.parametrize("limit", ["0.10000000000000000001", "true", "[1]", "{}", "-1", "1e400", '"lots"'])
def test_a_bad_quantity_is_400_and_sets_none_of_the_others(campus, path, limit):
    api = calling(campus.dean)
    body = f'{{"memory": {{"limit": "1Gi"}}, "cpu": {{"limit": {limit}}}}}'
    assert api.refused(400, "PATCH", path, body)["attr"] == "cpu"
    assert api.get(path)["memory"]["limit"] is None


def test_a_resource_that_nothing_limits_can_be_asked_for_by_any_of_its_names(campus, path):
    assert list(calling(campus.student).get(f"{path}?resource=requests.nvidia.com/gpu")) == ["nvidia.com/gpu"]


def test_the_chain_runs_from_the_root_and_names_the_level_that_binds(campus, path):
    campus.quota(campus.physics, "10")
    campus.quota(campus.vision, "8")
    campus.sync(pod("optics", "big", "7"))
    chain = calling(campus.student).get(f"{path}chain/?resource=cpu")["results"]
    assert [level["quota"]["cpu"]["limit"] for level in chain] == [None, None, "10", "8"]
    assert chain[-1]["quota"]["cpu"]["limited_by"] == chain[2]["tenant"] == campus.physics.pk


def test_the_tree_comes_with_its_figures_a_page_at_a_time(campus):
    campus.quota(campus.physics, "10")
    for tenant in (campus.vision, campus.optics):
        campus.quota(tenant, "8")
    api = calling(campus.head)
    first = api.get(f"clusters/main/quota/?under={campus.physics.pk}&resource=cpu&page_size=1")
    cpu = first["results"][0]["quota"]["cpu"]
    assert (cpu["children_limits"], cpu["oversubscribed"]) == ("16", True)
    assert api.each("tenant_name", first["next"]) == ["Vision Lab"]


def test_a_tenants_quota_is_listed_by_cluster_and_priority_class(campus, path):
    api = calling(campus.operator)
    api.patch(f"{path}?priority_class=urgent", cpu={"limit": "2"})
    rows = api.get(f"tenants/{campus.vision.pk}/quota/")["results"]
    found = [(row["cluster"], row["priority_class"], row["quota"]["cpu"]["limit"]) for row in rows]
    assert found == [("main", None, None), ("main", "urgent", "2")]


def test_each_cluster_has_its_own_figures_at_no_more_queries(campus, django_assert_num_queries):
    api, url = calling(campus.operator), f"tenants/{campus.physics.pk}/quota/"
    campus.quota(campus.vision, 2)
    with CaptureQueriesContext(connection) as sent:
        api.get(url)
    with_one = len(sent)
    other = register_cluster(actor=SYSTEM, name="other", server="https://127.0.0.1:1", ca=campus.cluster.ca, token="x")
    for tenant, limit in ((campus.physics, 9), (campus.vision, 3)):
        set_quota(actor=SYSTEM, tenant=tenant, cluster=other, quota={"cpu": {"limit": limit}})
    with django_assert_num_queries(with_one):
        found = {row["cluster"]: row["quota"]["cpu"] for row in api.get(url)["results"]}
    figures = {name: (cpu["limit"], cpu["children_limits"]) for name, cpu in found.items()}
    assert figures == {"main": (None, "2"), "other": ("9", "3")}


def test_a_dry_run_of_a_cut_shows_who_would_be_over(campus, path):
    campus.quota(campus.vision, "8")
    campus.sync(pod("vision", "big", "5"))
    api = calling(campus.dean)
    [effect] = api.patch(f"{path}?dry_run=true", cpu={"limit": "2"})["effects"]
    assert (effect["limit"], effect["used"], effect["over_limit"]) == ({"before": "8", "after": "2"}, "5", True)
    assert api.get(path)["cpu"]["limit"] == "8"


def test_a_new_child_starts_with_the_default(campus, path):
    api = calling(campus.leader)
    assert api.patch(f"{path}child-default/", cpu={"limit": 0.5}) == {"cpu": {"limit": "500m", "guarantee": "0"}}
    child = api.create("tenants/", name="Interns", parent=campus.vision.pk)
    assert api.get(f"tenants/{child['id']}/quota/main/")["cpu"]["limit"] == "500m"


def test_a_boost_can_be_ended_but_not_the_delegated_allocation(campus, path, ids):
    api = calling(campus.head)
    delegated, boost = api.get(path)["cpu"]["allocations"]
    api.refused(409, "DELETE", f"allocations/{delegated['id']}/")
    assert api.get(path)["cpu"]["limit"] == "6"
    api.delete(f"allocations/{boost['id']}/")
    assert api.get(path)["cpu"]["limit"] == "4"


def test_history_starts_with_what_was_in_use_a_week_ago(campus, path):
    for days, used in ((30, 9000), (10, 1000), (1, 2500)):
        at = timezone.now() - timedelta(days=days)
        UsageSample.objects.create(tenant=campus.vision, cluster=campus.cluster, at=at, used={"cpu": used})
    api = calling(campus.student)
    assert api.each("used", f"{path}history/") == ["1", "2500m"]
    assert api.each("used", f"{path}history/?since=2000-01-01") == ["9", "1", "2500m"]


def test_scarce_things_are_pointed_out_until_they_are_limited(campus):
    Cluster.objects.update(scarce=["nvidia.com/gpu"])
    api, path = calling(campus.leader), f"tenants/{campus.vision.pk}/unlimited/"
    assert api.get(path)["results"] == [{"cluster": "main", "resource": "nvidia.com/gpu"}]
    campus.quota(campus.science, "4", resource="nvidia.com/gpu")
    assert api.get(path)["results"] == []
