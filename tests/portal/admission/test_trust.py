"""What one registered cluster can do about another."""

import orjson

from tenants.clusters.actions import register_cluster
from tenants.clusters.encryption import unseal
from tenants.org.access import SYSTEM
from tenants.quota.ledger import reader
from tenants.sync.ledger import push_ledger
from tests.cast import pod


def test_a_cluster_can_ask_only_about_its_own_namespaces(campus, post):
    campus.quota(campus.vision, 1)
    campus.sync()
    credentials = {"server": f"{campus.cluster.server}/other", "ca": campus.cluster.ca, "token": "sample"}
    other = register_cluster(actor=SYSTEM, name="other", **credentials)
    push_ledger(other)
    request = {"uid": "1", "operation": "CREATE", "resource": {"group": "", "resource": "pods"}, "namespace": "vision"}
    body = orjson.dumps({"request": request | {"object": pod("vision", "web")}})

    def said(cluster):
        return post(f"/enforce/{cluster}/{unseal(other.sealed_secret)}", body)[1]["response"]["status"]["message"]

    assert "does not know this namespace" in said("other")
    assert said("main") == "This caller is not a registered cluster."
    assert reader.read("main", namespaces=["vision"]).in_namespace == {"vision": {}}
