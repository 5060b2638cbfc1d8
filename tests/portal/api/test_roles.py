"""Memberships and group mappings."""

from tenants.lifecycle.people import signed_in
from tests.portal.api.callers import calling

END = "2100-01-01T00:00:00Z"


def test_a_change_of_role_keeps_the_end_and_null_removes_it(campus):
    api = calling(campus.leader)
    given = api.create("memberships/", tenant=campus.vision.pk, email="new@example.edu", role="viewer", ends_at=END)
    path = f"memberships/{given['id']}/"
    assert api.patch(path, role="member") == given | {"role": "member", "ends_at": END}
    assert api.patch(path, ends_at=None) == given | {"role": "member", "ends_at": None}


def test_a_role_on_one_namespace_must_name_one_of_that_tenant(campus):
    api, body = calling(campus.head), {"tenant": campus.vision.pk, "email": "new@example.edu", "role": "member"}
    assert api.refused(400, "POST", "memberships/", body | {"namespace": campus.optics_ns.pk})["attr"] == "namespace"
    assert api.refused(404, "POST", "memberships/", body | {"namespace": campus.history_ns.pk})["attr"] == "namespace"
    assert api.create("memberships/", **body, namespace=campus.vision_ns.pk)["namespace"] == campus.vision_ns.pk


def test_an_inherited_role_says_where_it_is_held(campus):
    rows = calling(campus.student).get(f"tenants/{campus.vision.pk}/roles/?role=admin")["results"]
    assert [(row["email"], row["tenant_name"]) for row in rows] == [
        ("head@example.edu", "Physics"),
        ("leader@example.edu", "Vision Lab"),
    ]


def test_a_role_from_a_group_names_it_and_goes_with_the_mapping(campus):
    api, theirs = calling(campus.leader), "memberships/?email=Stranger@example.edu"
    mapping = api.create("group-mappings/", group="staff", tenant=campus.vision.pk, role="viewer")
    signed_in(campus.stranger, ["staff"])
    assert api.each("group", theirs) == ["staff"]
    api.delete(f"group-mappings/{mapping['id']}/")
    assert api.each("group", theirs) == []
