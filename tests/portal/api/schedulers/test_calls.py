"""What the calls about schedulers take and give. tests/cluster has those that need a cluster."""

import pytest
import yaml

from tenants.org.models import Tenant
from tenants.schedulers import measured
from tenants.schedulers.models import Queueing
from tests.cast import pod
from tests.portal.api.callers import calling
from tests.portal.api.schedulers.routes import QUEUES

SCHEDULER = "clusters/main/scheduler/"


@pytest.fixture
def api(campus):
    return calling(campus.operator)


def test_both_exports_can_be_read_for_a_cluster_with_no_scheduler(campus, api):
    campus.quota(campus.vision, "1.5")
    yunikorn, kueue = (api.send("GET", f"clusters/main/exports/{name}/") for name in ("yunikorn", "kueue"))
    assert yunikorn["Content-Type"] == kueue["Content-Type"] == "application/yaml"
    assert "vcore: 1500m" in yunikorn.text and yaml.safe_load(yunikorn.text)["partitions"]
    kinds = [found["kind"] for found in yaml.safe_load_all(kueue.text)]
    assert [kinds.count(kind) for kind in ("ResourceFlavor", "Cohort", "ClusterQueue", "LocalQueue")] == [1, 8, 4, 4]


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ({"scheduler": "volcano"}, 400, "scheduler"),
        ({"yunikorn_url": "file:///etc/hosts"}, 400, "yunikorn_url"),
        ({"yunikorn_namespace": "../secrets"}, 400, "yunikorn_namespace"),
        ({"scheduler": "yunikorn", "yunikorn_namespace": "vision"}, 409, "yunikorn_namespace"),
        ({"scheduler": "kueue"}, 503, None),  # the cluster does not answer
    ],
)
def test_a_switch_that_cannot_work_is_refused_and_changes_nothing(api, body, status, field):
    before = api.get(SCHEDULER)
    assert api.refused(status, "PATCH", SCHEDULER, body)["attr"] == field
    assert api.get(SCHEDULER) == before and (before["scheduler"], before["phase"]) == (None, "none")


def test_yunikorns_place_cannot_change_while_it_holds_our_queues(campus, api):
    Queueing.objects.create(cluster=campus.cluster, holder="yunikorn")
    assert "first" in api.refused(409, "PATCH", SCHEDULER, {"yunikorn_namespace": "batch"})["detail"]


def test_shares_are_bounded(api):
    for shares in (1, 1001):
        assert api.refused(400, "PATCH", "clusters/main/fairness/", {"shares": shares})["attr"] == "shares"


def test_an_import_is_previewed_and_then_made(api):
    def send(query, body=QUEUES):
        return api.send("POST", f"clusters/main/imports/yunikorn/{query}", body, content_type="application/yaml")

    preview = send("?dry_run=true").json()
    assert preview["tenants"] == [
        {"queue": "root.batch", "name": "batch", "is_new": True, "quota": {"cpu": {"limit": "2"}}}
    ]
    assert not Tenant.objects.filter(name="batch").exists()
    assert send("").json() == preview and Tenant.objects.filter(name="batch").exists()
    assert send("", "#" * 2**21).status_code == 413


def test_measured_use_is_summed_over_the_subtree_with_the_most_waste_first(campus, api):
    path = f"tenants/{campus.physics.pk}/measured/main/"
    assert api.get(path) == {"used": None, "requested": None, "namespaces": []}
    campus.sync(pod("vision", "idle", "4"), pod("optics", "busy", "1"), pod("history", "other", "8"))
    used = {"cpu": 900, "memory": 2**20}
    measured.store(campus.cluster, {}, dict.fromkeys(["vision", "optics", "history"], used))
    shown = api.get(path)
    assert (shown["used"], shown["requested"]) == ({"cpu": "1800m", "memory": "2Mi"}, {"cpu": "5", "memory": "0"})
    assert [each["namespace"]["name"] for each in shown["namespaces"]] == ["vision", "optics"]
    assert api.get(f"namespaces/{campus.optics_ns.pk}/measured/")["used"]["cpu"] == "900m"
