"""The calls that outside programs are written against, to the letter."""

import yaml

from tests.cast import pod
from tests.portal.api.callers import Caller, calling


def test_a_tenant_is_made_renamed_and_moved(campus):
    api = calling(campus.operator)
    made = api.create("tenants/", name="Robotics", parent=campus.physics.pk)
    changed = api.patch(f"tenants/{made['id']}/", name="Robots", parent=campus.chemistry.pk)
    assert (changed["id"], changed["name"], changed["parent"]) == (made["id"], "Robots", campus.chemistry.pk)
    assert api.get(f"tenants/{made['id']}/") == changed


def test_quota_is_set_in_part_and_read_with_its_use(campus):
    api, path = calling(campus.dean), f"tenants/{campus.vision.pk}/quota/main/"
    campus.quota(campus.science, "40", "20")
    campus.quota(campus.physics, "4", "3")
    api.patch(path, cpu={"limit": "4000m", "guarantee": "2"}, memory={"limit": "2048Mi"})
    answered = api.patch(path, **{"requests.cpu": {"guarantee": "1.5"}})
    assert answered == api.get(path)
    assert answered["cpu"]["enforced"] is False

    campus.sync(pod("vision", "a", "500m"), pod("optics", "b", "1"))
    quota = api.get(path)
    [allocation] = quota["cpu"]["allocations"]
    assert (allocation["source"], allocation["limit"], allocation["ends_at"]) == ("delegated", "4", None)
    expected = {"limit": "4", "guarantee": "1500m", "used": "500m", "available": "2500m", "enforced": True}
    assert quota["cpu"].items() >= (expected | {"limited_by": campus.physics.pk}).items()
    assert quota["memory"]["limit"] == "2Gi"
    assert api.patch(path, memory={"limit": None})["memory"]["limit"] is None


def test_quota_for_a_priority_class_is_kept_apart(campus):
    api, path = calling(campus.operator), f"tenants/{campus.vision.pk}/quota/main/"
    scoped = api.patch(f"{path}?priority_class=urgent", pods={"limit": "2"})
    assert {name: figures["limit"] for name, figures in scoped.items()} == {"cpu": None, "memory": None, "pods": "2"}
    assert list(api.get(path)) == ["cpu", "memory"]


def test_a_broken_rule_is_409_and_names_the_resource(campus):
    campus.quota(campus.physics, "4")
    path = f"tenants/{campus.vision.pk}/quota/main/"
    error = calling(campus.dean).refused(409, "PATCH", path, {"cpu": {"limit": "5"}})
    assert (error["code"], error["attr"]) == ("rule_broken", "cpu")


def test_a_namespace_is_pending_then_ready_then_deleting(campus):
    api = calling(campus.leader)
    made = api.create("namespaces/", tenant=campus.vision.pk, cluster="main", name="thesis")
    path = f"namespaces/{made['id']}/"
    assert (made["name"], made["state"]) == ("thesis", "pending")
    campus.sync()
    assert api.get(path)["state"] == "ready"
    api.delete(path)
    assert api.get(path)["state"] == "deleting"


def test_a_new_member_works_by_a_token_that_an_operator_makes_until_the_role_goes(campus):
    operator = calling(campus.operator)
    role = operator.create("memberships/", tenant=campus.optics.pk, email="New@example.edu", role="member")
    issued = operator.create("tokens/", name="script", user=role["user"])
    newcomer = Caller(issued["token"])
    assert newcomer.each("name", "namespaces/") == ["optics"]
    assert "token" not in operator.get(f"tokens/{issued['id']}/")
    operator.delete(f"memberships/{role['id']}/")
    assert newcomer.get("namespaces/") == {"results": [], "next": None}


def test_a_renewing_kubeconfig_comes_as_text(campus):
    text = calling(campus.student).post("clusters/main/kubeconfig/", renewing=True)["kubeconfig"]
    config = yaml.safe_load(text)
    assert config["current-context"] == "main/vision"
    assert "exec" in config["users"][0]["user"]


def test_an_approved_request_becomes_the_delegated_total(campus):
    campus.quota(campus.vision, "2")
    student = calling(campus.student)
    asked = student.create(
        "requests/", tenant=campus.vision.pk, cluster="main", quota={"cpu": {"limit": "8"}}, reason="A deadline"
    )
    assert calling(campus.head).post(f"requests/{asked['id']}/approve/")["state"] == "approved"
    assert student.get(f"tenants/{campus.vision.pk}/quota/main/")["cpu"]["limit"] == "8"


def test_the_schema_is_openapi(db):
    schema = Caller().get("schema/")
    assert schema["openapi"].startswith("3.")
    assert "patch" in schema["paths"]["/api/v1/tenants/{id}/quota/{cluster}/"]
