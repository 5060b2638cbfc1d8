"""Reading and reshaping the tree."""

from tests.portal.api.callers import calling


def test_the_tree_unfolds_a_level_at_a_time(campus):
    api = calling(campus.head)
    [root] = api.get("tenants/?is_root=true")["results"]
    assert (root["parent"], root["children"]) == (None, 1)
    assert api.each("name", f"tenants/?parent={campus.physics.pk}") == ["Vision Lab", "Optics"]
    assert api.each("name", f"tenants/?under={campus.physics.pk}") == ["Physics", "Vision Lab", "Optics"]


def test_a_rename_is_undone_when_the_move_that_came_with_it_is_refused(campus):
    api, path = calling(campus.operator), f"tenants/{campus.physics.pk}/"
    assert api.refused(409, "PATCH", path, {"name": "New", "parent": campus.vision.pk})["attr"] == "parent"
    assert api.get(path)["name"] == "Physics"


def test_a_dry_run_of_a_move_tells_who_is_affected_and_changes_nothing(campus):
    campus.quota(campus.humanities, "3")
    campus.sync()
    api, path = calling(campus.operator), f"tenants/{campus.optics.pk}/"
    before = api.get(path)
    preview = api.patch(f"{path}?dry_run=true", name="Lenses", parent=campus.humanities.pk)
    assert preview["effects"][0]["limit"] == {"before": None, "after": "3"}
    assert [role["email"] for role in preview["gain_access"]] == ["historian@example.edu"]
    assert "head@example.edu" in [role["email"] for role in preview["lose_access"]]
    assert api.get(path) == before


def test_a_tenant_is_deleted_only_when_empty(campus):
    api = calling(campus.operator)
    assert "namespaces" in api.refused(409, "DELETE", f"tenants/{campus.vision.pk}/")["detail"]
    api.delete(f"tenants/{campus.chemistry.pk}/")
    api.expect(404, "GET", f"tenants/{campus.chemistry.pk}/")
